// A liquid on the torus that its lattice makes: a tile for each neuron, which glows as it spikes.

const [RING, TUBE, TILT] = [1, 0.38, 0.68];
const WIDTH = 112;
const GROUT = 0.06; // of a tile, on each side

/** From turns round the ring and round the tube, to across, down and towards the viewer. */
function project(ring, tube) {
  const reach = RING + TUBE * Math.cos(2 * Math.PI * tube);
  const [away, up] = [reach * Math.sin(2 * Math.PI * ring), TUBE * Math.sin(2 * Math.PI * tube)];
  const [sine, cosine] = [Math.sin(TILT), Math.cos(TILT)];
  return [reach * Math.cos(2 * Math.PI * ring), -away * sine - up * cosine, up * sine - away * cosine];
}

export class Torus {
  constructor(rows, columns, height) {
    this.canvas = document.createElement("canvas");
    const scale = Math.max(devicePixelRatio, 2);
    Object.assign(this.canvas, { width: WIDTH * scale, height: height * scale, ariaHidden: "true" });
    const unit = scale * Math.min(WIDTH / 2.8, height / 2.05);
    this.pen = this.canvas.getContext("2d");
    this.pen.setTransform(unit, 0, 0, unit, this.canvas.width / 2, this.canvas.height / 2);
    const turns = (row, column) => (rows > columns ? [row / rows, column / columns] : [column / columns, row / rows]);
    const [near, middle, far] = [GROUT, 0.5, 1 - GROUT];
    const outline = [[near, near], [near, middle], [near, far], [middle, far], [far, far], [far, middle], [far, near], [middle, near]];
    this.tiles = Array.from({ length: rows * columns }, (_, neuron) => {
      const [row, column] = [Math.floor(neuron / columns), neuron % columns];
      const path = new Path2D();
      for (const [down, right] of outline) path.lineTo(...project(...turns(row + down, column + right)).slice(0, 2));
      const centre = turns(row + middle, column + middle);
      return { neuron, path, depth: project(...centre)[2], light: Math.sin(2 * Math.PI * centre[1]) };
    }).sort((a, b) => a.depth - b.depth);
  }

  /** `glow` is from 0 to 1 for each neuron. */
  draw(glow = []) {
    this.pen.clearRect(-4, -4, 8, 8);
    for (const { neuron, path, light } of this.tiles) {
      const lit = glow[neuron] ?? 0;
      this.pen.fillStyle = `hsl(203 ${30 + 60 * Math.sqrt(lit)}% ${(22 + 68 * lit) * (0.72 + 0.28 * light)}% / 0.92)`;
      this.pen.fill(path);
    }
  }
}
