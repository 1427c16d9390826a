// The Bokeh figure. The server says what marks it holds.

const { ndarray } = Bokeh.require("core/util/ndarray");
let figure, time, isDrawing;

/** `moved` is told when the user pans or zooms. */
export async function embed(item, moved) {
  const [view] = (await Bokeh.embed.embed_item(item, "plot")).roots;
  figure = view.model.document;
  time = figure.get_model_by_name("time");
  time.change.connect(() => isDrawing || moved(time.start, time.end));
}

export function showSpan(start, end) {
  isDrawing = true;
  time.setv({ start, end });
  isDrawing = false;
}

export function showMarks(marks) {
  for (const [name, columns] of Object.entries(marks)) {
    const images = columns.image && { image: columns.image.map(decoded) };
    figure.get_model_by_name(name).data = { ...columns, ...images };
  }
}

function decoded({ pixels, shape }) {
  const text = atob(pixels);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return ndarray(bytes, { dtype: "uint8", shape });
}
