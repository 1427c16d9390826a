// The files of driver.cpp, for a simulator that cocotb drives.
`timescale 1ns / 1ns
module harness #(parameter SLOTS = 4);
    reg clk /* verilator public_flat_rw */;
    reg [63:0] schedule [0:2];  // the clocks at which to unplug, plug back and stop
    reg [63:0] clock = 0;
    reg [`SAMPLE_BITS-1:0] sample, next;
    reg [32*SLOTS-1:0] logged = 0;
    reg done = 0;
    wire [32*SLOTS-1:0] watched;
    wire take;
    integer samples, log, slot, found;
    top bench(clk, clock < schedule[0] || clock >= schedule[1], sample, take, watched);

    initial begin
        $readmemh("schedule.hex", schedule);
        samples = $fopen("samples.hex", "r");
        log = $fopen("log.hex", "w");
        found = $fscanf(samples, "%h", sample);
    end
    always @(posedge clk) if (!done) begin
        if (watched !== logged)
            for (slot = 0; slot < SLOTS; slot = slot + 1)
                if (watched[32*slot +: 32] !== logged[32*slot +: 32])
                    $fwrite(log, "%h%h%h\n", clock, slot, watched[32*slot +: 32]);
        logged <= watched;
        clock <= clock + 1;
        if (take) begin
            found = $fscanf(samples, "%h", next);
            if (found == 1) sample <= next;
        end
        if (clock + 1 == schedule[2]) begin
            $fclose(log);
            done <= 1;
        end
    end
endmodule
