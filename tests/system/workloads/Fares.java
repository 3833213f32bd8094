/** Uses CPU in a method that the JVM compiles. */
public class Fares {
    static long price(long flight) {
        long total = 0;
        for (int i = 1; i < 1000; i++) {
            total += flight % i;
        }
        return total;
    }

    public static void main(String[] arguments) {
        long total = 0;
        for (int flight = 0; flight < 100000; flight++) {
            total += price(flight);
        }
        System.out.println(total);
    }
}
