// Spends its time in JIT code, much of it in prologues and epilogues.
public class Calls {
	static long sink;

	static void in_leaf(int turns) {
		for (int turn = 0; turn < turns; turn++)
			sink = sink * 31 + turn;
	}

	static void in_short() {
		in_leaf(2);
	}

	static void in_outer() {
		for (int i = 0; i < 2000; i++)
			in_short();
	}

	public static void main(String[] arguments) {
		for (int i = 0; i < 30000; i++)
			in_outer();
	}
}
