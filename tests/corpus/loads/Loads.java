import java.io.*;
import java.net.*;
import java.util.*;
import java.util.concurrent.*;

/** Loads NAME [ARGUMENT]: the loads in Java. Each prints the work that it did. */
public class Loads {
    interface Step {
        void run(long count) throws Exception;
    }

    static final long START_NS = System.nanoTime();
    static final double LENGTH_NS = Double.parseDouble(System.getenv("LENGTH")) * 1e9;
    static final Object[] LOCKS = {new Object(), new Object()};
    static final Map<Integer, Integer> SHARED = new Hashtable<>();
    static volatile double sink;

    static double progress() {
        return (System.nanoTime() - START_NS) / LENGTH_NS;
    }

    static long repeat(Step step) throws Exception {
        long count = 0;
        while (progress() < 1) step.run(count++);
        return count;
    }

    static void compute(int steps) {
        double value = 0;
        for (int step = 0; step < steps; step++) value = Math.sqrt(value + step);
        sink = value;
    }

    static void tally(Map<Integer, Integer> counts) {
        for (int key = 0; key < 50000; key++) counts.merge(key % 100, 1, Integer::sum);
    }

    /** Of the pool's threads, only `busy` have anything to do. */
    static long pool(int size, int busy, Step step) throws Exception {
        var pool = (ThreadPoolExecutor) Executors.newFixedThreadPool(size);
        pool.prestartAllCoreThreads();
        Callable<Long> task = () -> repeat(step);
        long count = 0;
        for (var result : pool.invokeAll(Collections.nCopies(busy, task))) count += result.get();
        pool.shutdown();
        return count;
    }

    /** The first thread polls until `isDone` says so of the two workers' tasks. */
    static long polled(java.util.function.Predicate<Future<Long>> isDone, Callable<Long> task) throws Exception {
        var pool = Executors.newFixedThreadPool(2);
        var results = List.of(pool.submit(task), pool.submit(task));
        while (!results.stream().allMatch(isDone)) Thread.sleep(200);
        pool.shutdown();
        return results.get(0).get() + results.get(1).get();
    }

    /** A daemon's worker, which gets no more tasks after a fifth of the time. */
    static long runDry(boolean polls) throws Exception {
        while (progress() < 0.2) compute(50000);
        while (polls) new LinkedBlockingQueue<Runnable>().poll(1, TimeUnit.SECONDS);
        return 0;
    }

    static void locked(long count) {
        synchronized (LOCKS[0]) {
            compute(50000);
        }
    }

    static void transfer(boolean mayCross) {
        int first = mayCross && progress() > 0.2 ? ThreadLocalRandom.current().nextInt(2) : 0;
        synchronized (LOCKS[first]) {
            compute(500000);
            synchronized (LOCKS[1 - first]) {
                compute(1000);
            }
        }
    }

    static void index(long count) {
        var words = new TreeMap<String, Integer>();
        for (int n = 0; n < 20000; n++) words.merge("word " + n * 31 % 9973, 1, Integer::sum);
        sink = words.size();
    }

    static long read(String name, boolean isBuffered) throws Exception {
        return repeat(count -> {
            InputStream file = new FileInputStream(name);
            try (var in = new DataInputStream(isBuffered ? new BufferedInputStream(file) : file)) {
                for (int n = 0; n < 50000; n++) sink = in.readInt();
            }
        });
    }

    static long journal(int entriesEach) throws Exception {
        try (var file = new RandomAccessFile("journal", "rw")) {
            return entriesEach * repeat(count -> {
                compute(2000 * entriesEach);
                file.seek(count % 100 * 64 * entriesEach);
                file.write(new byte[64 * entriesEach]);
                file.getFD().sync();
            });
        }
    }

    static long fetch(int rows) throws Exception {
        URL url = URI.create("http://127.0.0.1:" + System.getenv("PORT") + "/rows/" + rows).toURL();
        return rows * repeat(count -> {
            try (var in = url.openStream()) {
                compute(100 * in.readAllBytes().length);
            }
        });
    }

    public static void main(String[] words) throws Exception {
        System.out.println(switch (words[0]) {
            case "pool" -> pool(Integer.parseInt(words[1]), 2, count -> compute(50000));
            case "locked" -> pool(4, 4, Loads::locked);
            case "unlocked" -> pool(4, 4, count -> compute(50000));
            case "tally" -> pool(2, 2, count -> tally(words[1].equals("shared") ? SHARED : new Hashtable<>()));
            case "transfers" -> pool(2, 2, count -> transfer(words[1].equals("crossed")));
            case "polled" -> polled(Future::isDone, () -> repeat(count -> transfer(words[1].equals("crossed"))));
            case "daemon" -> polled(result -> false, () -> runDry(words[1].equals("polling")));
            case "index" -> pool(2, 2, Loads::index);
            case "read" -> read(words[1], words[2].equals("buffered"));
            case "journal" -> journal(Integer.parseInt(words[1]));
            case "fetch" -> fetch(Integer.parseInt(words[1]));
            case "serve" -> new ServerSocket(0, 1, InetAddress.getLoopbackAddress()).accept().getPort();
            default -> throw new IllegalArgumentException(words[0]);
        });
    }
}
