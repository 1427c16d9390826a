// A part with registers on I2C. A write sets the address and then fills registers from it, and a
// read goes on from the address until the chip does not acknowledge. SELECT is the least time
// between an edge of SCL and a start or stop, and REST between a stop and a start.
module part #(
    parameter SAMPLE = 32, HIGH = 0, LOW = 0, PERIOD = 0, SETUP = 0, REST = 0, DELAY = 0,
    parameter SELECT = 0, ADDRESS = 0, BURST = 0,
    parameter [63:0] DEFAULTS = 0,
    parameter POWER = 0, POWER_MASK = 0, POWER_ON = 0, WAKE = 0, DATA = 0, LENGTH = 1,
    parameter DEAF = 0, STUCK = 256, EVERY = 0, STATUS = 256, READY = 0
) (
    input wire clk, plugged,
    input wire [2:0] from_chip,
    output wire [1:0] to_chip,
    input wire [SAMPLE-1:0] sample,
    output wire take,
    output wire [8:0] faults,
    output wire [16:0] written,
    input wire [2:0] flaws
);
    reg level = 1;  // the part's own side of SDA
    wire scl = from_chip[0], sda = from_chip[1] && level;
    wire rise, fall, sda_rise, sda_fall;
    wire [15:0] since_scl, sda_lasted, since_sda;
    clock_input #(1, HIGH, LOW, PERIOD) clock(clk, scl, rise, fall, since_scl, faults[4:0]);
    edges #(1) data(clk, sda, sda_rise, sda_fall, sda_lasted, since_sda);
    wire start = scl && sda_fall, stop = scl && sda_rise;

    reg [3:0] bits = 0;  // rises in this byte; the ninth is for the acknowledgement
    reg [7:0] bytes = 0, received = 0, address = 0;
    reg busy = 0, addressed = 0, reading = 0, steps = 0;
    wire [7:0] answer;
    wire whole = busy && fall && bits == 8, sends = addressed && reading;
    wire is_mine = bytes == 0 ? received[7:1] == ADDRESS : addressed && !reading;
    register_file #(
        DEFAULTS, POWER, POWER_MASK, POWER_ON, WAKE, DATA, LENGTH, DEAF, STUCK, EVERY, STATUS, READY
    ) file(
        clk, plugged, whole && sends, whole && is_mine && bytes > 1, stop,
        address, received, sample[8*LENGTH-1:0], answer, take, written, flaws
    );
    wire [7:0] shifted = answer << (bits == 9 ? 4'd0 : bits);
    wire level_now = !plugged || (!fall ? level : bits == 8 ? !(busy && is_mine) : !sends || shifted[7]);
    pad #(DELAY) out(clk, plugged, fall, 1'b1, level_now, to_chip[0]);

    always @(posedge clk) begin
        level <= level_now;
        if (rise) begin
            bits <= bits + 1;
            if (bits < 8) received <= {received[6:0], sda};
            else if (sda) addressed <= 0;
        end
        if (fall && bits == 9) {bits, bytes} <= {4'd0, bytes + 8'd1};
        if (whole) begin
            if (bytes == 0) {addressed, reading} <= {is_mine, received[0]};
            else if (is_mine && bytes == 1) begin
                address <= received & ~BURST;
                steps <= (received & BURST) == BURST;
            end else if (addressed) address <= address + steps;
        end
        if (start || stop || !plugged) {busy, addressed, bits, bytes} <= {start && plugged, 13'd0};
    end
    assign faults[8:5] = {
        start && !busy && sda_lasted < REST,
        (start || stop) && busy && bits > 1,
        fall && since_sda < SELECT && bits == 0 && bytes == 0 && busy,
        (rise && since_sda < SETUP && plugged) || ((start || stop) && busy && since_scl < SELECT)
    };
    assign to_chip[1] = 0;
endmodule
