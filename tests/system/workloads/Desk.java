import java.io.BufferedReader;
import java.io.File;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.StringJoiner;

/** Does the work that each line of its input names, and answers with a line. Its loops are measured in CPU time. */
public class Desk {
    static final File file = new File("/");
    static final Object lock = new Object();
    public static volatile long sink;
    static boolean tracing;
    static String trace;

    static long cpuMillis() {
        return ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() / 1000000;
    }

    /** What Java itself says of the stack, outermost frame first. */
    static boolean remember() {
        StackTraceElement[] frames = new Throwable().getStackTrace();
        StringJoiner text = new StringJoiner(" ");
        for (int i = frames.length - 1; i > 0; i--) {
            text.add(frames[i].getClassName() + "." + frames[i].getMethodName() + ":" + frames[i].getLineNumber());
        }
        trace = text.toString();
        return true;
    }

    static boolean checkSeat() {
        return tracing ? remember() : file.canRead();
    }

    static boolean book() {
        // So many lines lie between these two statements that the table of lines needs its long form.
        sink++;
        //
        //
        //
        //
        //
        //
        //
        //
        return checkSeat();
    }

    /** Makes its system call from interpreted code at first, and in the end from code that inlines the two above. */
    static void bookMany(int count) {
        for (int i = 0; i <= count; i++) {
            tracing = i == count;
            book();
        }
    }

    interface Fare {
        long of(long flight);
    }

    static long fibonacci(int n) {
        return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
    }

    /** Spends its time in prologues, epilogues, dispatch stubs and intrinsics. */
    static void quote() {
        Fare[] fares = {flight -> fibonacci(5), flight -> flight / 3, flight -> new long[64].clone().length};
        for (long end = cpuMillis() + 500; cpuMillis() < end;) {
            for (int i = 0; i < 30000; i++) {
                sink += fares[i % fares.length].of(i);
            }
        }
    }

    static volatile boolean collecting;

    static void standBy() {
        while (collecting) {
            sink++;
        }
    }

    static void collect() throws Exception {
        int[][] kept = new int[300000][1];
        Thread other = new Thread(Desk::standBy);
        collecting = true;
        other.start();
        for (int i = 0; i < 3; i++) {
            for (long before = sink; sink == before;) {
                Thread.yield();
            }
            System.gc();
        }
        collecting = false;
        other.join();
        sink += kept.length;
    }

    static void takeStock() {
        synchronized (lock) {
            sink++;
        }
    }

    static void holdLock() throws Exception {
        Thread other = new Thread(Desk::takeStock);
        synchronized (lock) {
            other.start();
            while (other.getState() != Thread.State.BLOCKED) {
                Thread.sleep(1);
            }
            Thread.sleep(250);
        }
        other.join();
    }

    public static class TurnA implements Runnable {
        public void run() {
            long total = sink;
            for (int i = 1; i < 2000; i++) {
                total += total % i + i;
            }
            sink = total;
        }
    }

    /** Runs a copy of TurnA under another name, and unloads it, which frees its addresses for the next copy. */
    static void runCopy(String name) throws Exception {
        byte[] original = Files.readAllBytes(Paths.get(System.getProperty("java.class.path"), "Desk$TurnA.class"));
        byte[] bytes = new String(original, StandardCharsets.ISO_8859_1).replace("TurnA", name)
                .getBytes(StandardCharsets.ISO_8859_1);
        Runnable copy = (Runnable) new ClassLoader() {
            final Class<?> made = defineClass(null, bytes, 0, bytes.length);
        }.made.getConstructor().newInstance();
        for (long end = cpuMillis() + 25; cpuMillis() < end;) {
            copy.run();
        }
    }

    static void turnB() throws Exception {
        runCopy("TurnB");
    }

    static void turnC() throws Exception {
        runCopy("TurnC");
    }

    static void takeTurns() throws Exception {
        for (int i = 0; i < 8; i++) {
            turnB();
            System.gc();
            turnC();
            System.gc();
        }
        // The others may be gone before a profiler can look at them.
        turnB();
        turnC();
    }

    public static void main(String[] arguments) throws Exception {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        sink = cpuMillis();
        System.out.println("ready");
        for (String line; (line = input.readLine()) != null; System.out.println(trace)) {
            switch (line) {
                case "book": bookMany(20000); break;
                case "quote": quote(); break;
                case "collect": collect(); break;
                case "hold": holdLock(); break;
                case "turns": takeTurns(); break;
                case "turnB": turnB(); break;
                case "turnC": turnC(); break;
                case "unload": System.gc(); break;
                default: break;
            }
        }
    }
}
