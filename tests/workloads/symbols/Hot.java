// Spends its time in one method. Prints its pid.
public class Hot {
    static volatile long result;

    static long hotLoop(long value) {
        for (int i = 0; i < 100000; i++) value = value * 6364136223846793005L + i;
        return value;
    }

    public static void main(String[] arguments) {
        for (int round = 0; round < 5000; round++) result = hotLoop(result);
        System.out.print(ProcessHandle.current().pid());
    }
}
