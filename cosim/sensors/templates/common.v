// Pieces of every part's model. A model runs on the chip's clock, so each limit of its data sheet
// arrives as a number of clocks, rounded up. An edge is seen in the clock after the chip makes it.
// `faults` has one bit for each kind of broken limit, in the order of data_sheets.FAULTS.
`default_nettype none

// `lasted` is the time since the edge before this clock. `since` is 0 at an edge.
module edges #(parameter IDLE = 0) (
    input wire clk, pin,
    output wire rise, fall,
    output reg [15:0] lasted = 16'hffff,
    output wire [15:0] since
);
    reg was = IDLE;
    assign rise = pin && !was;
    assign fall = !pin && was;
    assign since = pin != was ? 16'd0 : lasted;
    always @(posedge clk) begin
        was <= pin;
        if (!(&since)) lasted <= since + 16'd1;
    end
endmodule

// The edges of a part's clock, and its limits. DUTY is the shorter half's least share, in percent.
// LONGEST, unless it is 0, is the most that it may stay low.
module clock_input #(parameter IDLE = 0, HIGH = 0, LOW = 0, PERIOD = 0, DUTY = 0, LONGEST = 0) (
    input wire clk, pin,
    output wire rise, fall,
    output wire [15:0] since,
    output wire [4:0] faults
);
    wire [15:0] lasted;
    reg [15:0] earlier = 16'hffff;
    edges #(IDLE) line(clk, pin, rise, fall, lasted, since);
    always @(posedge clk) if (rise || fall) earlier <= lasted;
    wire [31:0] period = lasted + earlier;
    wire [31:0] shorter = lasted < earlier ? lasted : earlier;
    wire whole = (rise || fall) && !(&earlier);
    assign faults = {
        rise && LONGEST != 0 && lasted > LONGEST,
        whole && 100 * shorter < DUTY * period,
        whole && period < PERIOD,
        rise && lasted < LOW,
        fall && lasted < HIGH
    };
endmodule

// An output pin. It is noise for DELAY after `launch`, and while nothing drives it, so a chip
// that reads it at a wrong time reads wrong bits. With no part, the chip's pull-up holds it high.
module pad #(parameter DELAY = 0) (
    input wire clk, plugged, launch, drives, value,
    output wire line
);
    reg [15:0] noise = 16'hace1, left = 0;
    wire [15:0] waiting = launch && DELAY > 0 ? DELAY - 1 : left;
    always @(posedge clk) begin
        noise <= {noise[14:0], noise[15] ^ noise[13] ^ noise[12] ^ noise[10]};
        left <= waiting - (waiting != 0);
    end
    assign line = !plugged || (drives && waiting == 0 ? value : noise[0]);
endmodule

// Counts `step` up to WAKE, from each time that `powered` rises.
module waking #(parameter WAKE = 0) (input wire clk, powered, step, output wire awake);
    reg [31:0] steps = 0;
    assign awake = powered && steps >= WAKE;
    always @(posedge clk) steps <= !powered ? 0 : steps + (step && !awake);
endmodule

// A part's registers. Unplugged, they return to zero, but for four pairs of a register and a value
// in DEFAULTS. The LENGTH registers from DATA read zero until it has measured for WAKE, and then
// hold `sample`, lowest byte first. The next is taken when a transfer that read them is over.
// Writes are lost for DEAF after it starts to measure, and always if they are to the register STUCK.
// If EVERY is not 0, the part has its own clock. Once it has been read, it takes a sample EVERY so
// many clocks, whether the last was read or not. The bits READY of STATUS show an unread one.
// From the lowest bit, `flaws` give it other defaults, make it lose all writes, and slow its clock.
module register_file #(
    parameter [63:0] DEFAULTS = 0,
    parameter POWER = 0, POWER_MASK = 0, POWER_ON = 0, WAKE = 0, DATA = 0, LENGTH = 1,
    parameter DEAF = 0, STUCK = 256, EVERY = 0, STATUS = 256, READY = 0
) (
    input wire clk, plugged, reads, writes, over,
    input wire [7:0] address, value,
    input wire [8*LENGTH-1:0] sample,
    output wire [7:0] answer,
    output wire take,
    output reg [16:0] written = 0,
    input wire [2:0] flaws
);
    function [7:0] default_of(input [7:0] register);
        integer pair;
        begin
            default_of = 0;
            for (pair = 0; pair < 64; pair = pair + 16)
                if (DEFAULTS[pair+8 +: 8] == register) default_of = default_of | DEFAULTS[pair +: 8];
        end
    endfunction
    localparam [7:0] POWER_OFF = default_of(POWER);

    reg [15:0] stored [0:255];  // each value, under the number of the power-up that wrote it
    reg [7:0] power_ups = 1, power = POWER_OFF;
    reg was_plugged = 1, was_read = 0;

    wire measuring, hearing;
    wire is_on = plugged && (power & POWER_MASK) == POWER_ON;
    waking #(WAKE) start(clk, is_on, 1'b1, measuring);
    waking #(DEAF) wake_up(clk, is_on, 1'b1, hearing);
    wire is_data = address >= DATA && address < DATA + LENGTH;
    wire [7:0] place = address - DATA;
    wire [15:0] entry = stored[address];
    wire [7:0] kept = entry[15:8] === power_ups ? entry[7:0] : default_of(address) ^ flaws[0];
    reg [31:0] age = 0;
    reg unread = 1, begun = 0;
    reg [8*LENGTH-1:0] held = 0;  // so that a transfer gives bytes of one sample
    wire renews = measuring && age >= (flaws[2] ? EVERY + EVERY / 3 : EVERY) - 1;
    wire [7:0] measured = measuring ? (EVERY ? held : sample) >> {place, 3'd0} : 0;
    wire [7:0] status = measuring && unread ? READY : ~READY;
    assign answer = is_data ? measured : address == STATUS ? status : kept;
    assign take = EVERY ? renews && begun : over && was_read;

    always @(posedge clk) begin
        age <= measuring && !renews ? age + 1 : 0;
        unread <= !measuring || renews || (unread && !(over && was_read));
        begun <= measuring && (begun || was_read);
        if (over) held <= sample;
        was_plugged <= plugged;
        was_read <= !over && (was_read || (reads && is_data));
        if (!plugged) begin
            power_ups <= power_ups + was_plugged;
            power <= POWER_OFF;
        end else if (writes && (hearing || !is_on) && address != STUCK && !flaws[1]) begin
            stored[address] <= {power_ups, value};
            written <= {!written[16], address, value};
            if (address == POWER) power <= value;
        end
    end
endmodule
`default_nettype wire
