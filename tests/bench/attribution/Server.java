// Serves on the port in its argument. Each endpoint uses CPU in a method of its own.
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

public class Server {
    static final ExecutorService pool = Executors.newFixedThreadPool(2);
    static volatile long total;

    static void burn() {
        long sum = total;
        for (int i = 0; i < 2_000_000; i++) sum = sum * 31 + (sum >> 7);
        total = sum;
    }

    static void burnDirectly() { burn(); }
    static void burnAfterSleep() { burn(); }
    static void burnInPool() { burn(); }

    static void serve(HttpExchange exchange) throws IOException {
        try {
            switch (exchange.getRequestURI().getPath()) {
            case "/direct": burnDirectly(); break;
            case "/after": Thread.sleep(3); burnAfterSleep(); break;
            case "/pool": pool.submit(Server::burnInPool).get(); break;
            default:
            }
        } catch (InterruptedException | ExecutionException failure) {
            throw new IOException(failure);
        }
        exchange.sendResponseHeaders(200, 2);
        exchange.getResponseBody().write("ok".getBytes());
        exchange.close();
    }

    public static void main(String[] arguments) throws IOException {
        System.setProperty("sun.net.httpserver.nodelay", "true");
        HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0])), 128);
        server.setExecutor(Executors.newFixedThreadPool(16));
        server.createContext("/", Server::serve);
        server.start();
    }
}
