// Spends its time in JIT code between native frames: JSON.stringify calls toJSON back.
let sink = 0;

function in_leaf(turns) {
	for (let turn = 0; turn < turns; turn++)
		sink = (sink * 31 + turn) | 0;
}

function in_short() {
	in_leaf(2);
}

function in_callback() {
	for (let i = 0; i < 20000; i++)
		in_short();
	return 0;
}

function in_outer() {
	JSON.stringify({toJSON: in_callback});
}

const start = process.cpuUsage();
while (process.cpuUsage(start).user < 400000)
	in_outer();
