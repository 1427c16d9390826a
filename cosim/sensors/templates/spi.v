// A part with registers on SPI, in mode 0 or 3: it reads as SCK rises, and answers as it falls.
// A transfer starts with a command byte, if the part has COMMANDS, and then an address. Otherwise
// the address has READ set for a read. It steps on if it has BURST set, or if BURST is 0.
module part #(
    parameter SAMPLE = 32, HIGH = 0, LOW = 0, PERIOD = 0, SETUP = 0, HOLD = 0, REST = 0, DELAY = 0,
    parameter SELECT = 0, MODE = 0, COMMANDS = 0, READ = 0, WRITE = 0, BURST = 0,
    parameter [63:0] DEFAULTS = 0,
    parameter POWER = 0, POWER_MASK = 0, POWER_ON = 0, WAKE = 0, DATA = 0, LENGTH = 1,
    parameter DEAF = 0, STUCK = 256, EVERY = 0, STATUS = 256, READY = 0, LONGEST = 0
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
    wire cs = from_chip[0], mosi = from_chip[1], sck = from_chip[2];
    wire rise, fall, released, selected;
    wire [15:0] since_sck, cs_lasted, since_cs, since_mosi;
    clock_input #(MODE == 3, HIGH, LOW, PERIOD, 0, LONGEST) clock(
        clk, sck, rise, fall, since_sck, faults[4:0]
    );
    edges #(1) select(clk, cs, released, selected, cs_lasted, since_cs);
    edges data_in(.clk(clk), .pin(mosi), .rise(), .fall(), .lasted(), .since(since_mosi));

    reg [2:0] bits = 0;
    reg [7:0] bytes = 0, received = 0, command = 0, address = 0, sending = 0;
    reg steps = 0, hears = 0;
    wire [7:0] octet = {received[6:0], mosi};
    wire [7:0] answer;
    wire whole = !cs && rise && &bits, in_data = hears && bytes > COMMANDS;
    wire reading = COMMANDS ? command == READ : (command & READ) != 0;
    wire writing = COMMANDS ? command == WRITE : !reading;
    register_file #(
        DEFAULTS, POWER, POWER_MASK, POWER_ON, WAKE, DATA, LENGTH, DEAF, STUCK, EVERY, STATUS, READY
    ) file(
        clk, plugged, whole && in_data && reading, whole && in_data && writing, released,
        address, octet, sample[8*LENGTH-1:0], answer, take, written, flaws
    );
    wire [7:0] sending_now = !fall ? sending : bits == 0 ? answer : sending << 1;
    pad #(DELAY) miso(clk, plugged, fall, !cs && in_data && reading, sending_now[7], to_chip[0]);

    always @(posedge clk) begin
        sending <= sending_now;
        hears <= plugged && (hears || selected);
        if (cs) {bits, bytes} <= 0;
        else if (rise) {bits, received} <= {bits + 3'd1, octet};
        if (whole) begin
            bytes <= bytes + 1;
            if (bytes == 0) command <= octet;
            if (bytes == COMMANDS) begin
                address <= octet & ~(BURST | (COMMANDS ? 0 : READ));
                steps <= (octet & BURST) == BURST;
            end else address <= address + steps;
        end
    end
    assign faults[8:5] = {
        selected && cs_lasted < REST,
        (released && bits != 0) || ((selected || released) && sck != (MODE == 3)),
        !cs && since_mosi == 0 && sck && since_sck < HOLD || released && since_sck < SELECT,
        !cs && (rise && since_mosi < SETUP || (rise || fall) && since_cs < SELECT)
    };
    assign to_chip[1] = 0;
endmodule
