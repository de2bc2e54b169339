import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.*;
import java.util.concurrent.*;
import org.apache.curator.framework.*;
import org.apache.curator.framework.recipes.atomic.DistributedAtomicLong;
import org.apache.curator.framework.recipes.cache.*;
import org.apache.curator.framework.recipes.leader.LeaderLatch;
import org.apache.curator.framework.recipes.locks.*;
import org.apache.curator.framework.recipes.queue.*;
import org.apache.curator.framework.state.ConnectionState;
import org.apache.curator.retry.RetryForever;
import org.apache.curator.x.discovery.*;
import org.apache.curator.x.discovery.details.ServiceCacheListener;

/** Curator's side of the recipe rows. It answers each line of input with one line. */
public class Bench {
    interface Step { void run() throws Exception; }

    static final byte[] SMALL = new byte[100];
    static String servers;

    final String path;
    final int size;
    final List<CuratorFramework> clients = new ArrayList<>();
    final List<Step> steps = new ArrayList<>();
    final Deque<AutoCloseable> closers = new ArrayDeque<>();

    public static void main(String[] args) throws Exception {
        servers = args[0];
        System.setProperty("zookeeper.sasl.client", "false");
        Map<String, Bench> jobs = new HashMap<>();
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        try {
            for (String line; (line = in.readLine()) != null; System.out.println()) {
                String[] w = line.split(" ");
                switch (w[0]) {
                    case "open" -> jobs.put(w[1], new Bench(w[1], w[2], Integer.parseInt(w[3]), Integer.parseInt(w[4]), Integer.parseInt(w[5])));
                    case "run" -> System.out.print(jobs.get(w[1]).round(Long.parseLong(w[2])));
                    default -> jobs.remove(w[1]).close();
                }
            }
        } catch (Throwable failure) {
            failure.printStackTrace();
        }
        System.exit(1);
    }

    static CuratorFramework connect() throws Exception {
        CuratorFramework client = CuratorFrameworkFactory.builder().connectString(servers).sessionTimeoutMs(40000)
                .ensembleTracker(false).retryPolicy(new RetryForever(1)).build();
        client.start();
        client.blockUntilConnected();
        return client;
    }

    Bench(String path, String recipe, int sessions, int workers, int size) throws Exception {
        this.path = path;
        this.size = size;
        while (clients.size() < sessions) clients.add(connect());
        switch (recipe) {
            case "config" -> steps.add(config());
            case "registry" -> steps.add(registry());
            case "cache" -> steps.add(this::loadCache);
            default -> {
                for (int i = 0; i < sessions * workers; i++) steps.add(step(recipe, clients.get(i / workers), i));
            }
        }
    }

    Step step(String recipe, CuratorFramework client, int worker) throws Exception {
        switch (recipe) {
            case "lock": return cycle(new InterProcessMutex(client, path));
            case "own-lock": return cycle(new InterProcessMutex(client, path + "/" + worker));
            case "rwlock":
                InterProcessReadWriteLock both = new InterProcessReadWriteLock(client, path);
                int[] turn = {worker};
                return () -> cycle(++turn[0] % 5 == 0 ? both.writeLock() : both.readLock()).run();
            case "semaphore":
                InterProcessSemaphoreV2 semaphore = new InterProcessSemaphoreV2(client, path, 4);
                return () -> semaphore.acquire().close();
            case "election":
                return () -> {
                    try (LeaderLatch latch = new LeaderLatch(client, path)) {
                        latch.start();
                        latch.await();
                    }
                };
            case "counter":
                DistributedAtomicLong counter = new DistributedAtomicLong(client, path, new RetryForever(1));
                return counter::increment;
            case "queue":
                SimpleDistributedQueue queue = new SimpleDistributedQueue(client, path);
                for (int i = 0; worker == 0 && i < size; i++) queue.offer(SMALL);
                return () -> {
                    queue.offer(SMALL);
                    queue.take();
                };
            default: return consumerQueue(client, worker);
        }
    }

    static Step cycle(InterProcessLock lock) {
        return () -> {
            lock.acquire();
            lock.release();
        };
    }

    /** Its consumer waits for the worker, so that the backlog stays as it is. */
    Step consumerQueue(CuratorFramework client, int worker) throws Exception {
        SynchronousQueue<byte[]> handOver = new SynchronousQueue<>();
        DistributedQueue<byte[]> queue = QueueBuilder.builder(client, new QueueConsumer<byte[]>() {
            public void consumeMessage(byte[] item) throws Exception { handOver.put(item); }
            public void stateChanged(CuratorFramework c, ConnectionState state) {}
        }, new QueueSerializer<byte[]>() {
            public byte[] serialize(byte[] item) { return item; }
            public byte[] deserialize(byte[] item) { return item; }
        }, path).putInBackground(false).buildQueue();
        queue.start();
        closers.push(queue);
        for (int i = 0; worker == 0 && i < size; i++) queue.put(SMALL);
        return () -> {
            queue.put(SMALL);
            handOver.take();
        };
    }

    Step config() throws Exception {
        Semaphore arrivals = new Semaphore(0);
        clients.get(0).create().forPath(path, SMALL);
        for (CuratorFramework client : clients) {
            CuratorCache cache = CuratorCache.build(client, path, CuratorCache.Options.SINGLE_NODE_CACHE);
            cache.listenable().addListener((type, before, now) -> arrivals.release());
            cache.start();
            closers.push(cache);
        }
        arrivals.acquire(clients.size());
        return () -> {
            clients.get(0).setData().forPath(path, SMALL);
            arrivals.acquire(clients.size());
        };
    }

    Step registry() throws Exception {
        ServiceDiscovery<Void> provider = discovery(clients.get(0));
        for (int i = 0; i < size; i++) provider.registerService(instance());
        ServiceCache<Void> cache = discovery(clients.get(1)).serviceCacheBuilder().name("orders").build();
        Semaphore changes = new Semaphore(0);
        cache.addListener(new ServiceCacheListener() {
            public void cacheChanged() { changes.release(); }
            public void stateChanged(CuratorFramework c, ConnectionState state) {}
        });
        cache.start();
        closers.push(cache);
        return () -> {
            ServiceInstance<Void> extra = instance();
            provider.registerService(extra);
            do changes.acquire(); while (cache.getInstances().size() != size + 1);
            provider.unregisterService(extra);
            do changes.acquire(); while (cache.getInstances().size() != size);
        };
    }

    ServiceDiscovery<Void> discovery(CuratorFramework client) throws Exception {
        ServiceDiscovery<Void> discovery = ServiceDiscoveryBuilder.builder(Void.class).client(client).basePath(path).build();
        discovery.start();
        return discovery;
    }

    static ServiceInstance<Void> instance() {
        return new ServiceInstance<>("orders", UUID.randomUUID().toString(), "192.0.2.1", 8080, null, null, 0, ServiceType.DYNAMIC, null);
    }

    /** Closing a client takes this one a tenth of a second, which is left off its time. */
    void loadCache() throws Exception {
        CuratorFramework client = connect();
        CuratorCache cache = CuratorCache.build(client, path);
        CountDownLatch loaded = new CountDownLatch(1);
        cache.listenable().addListener(CuratorCacheListener.builder().forInitialized(loaded::countDown).build());
        cache.start();
        loaded.await();
        if (cache.size() != size + 1) throw new IllegalStateException("the cache holds " + cache.size());
        new Thread(client::close).start();
    }

    String round(long nanos) throws Exception {
        ExecutorService threads = Executors.newCachedThreadPool();
        CountDownLatch ready = new CountDownLatch(steps.size());
        CompletableFuture<Long> start = new CompletableFuture<>();
        List<Future<List<Long>>> workers = new ArrayList<>();
        for (Step step : steps) {
            workers.add(threads.submit(() -> {
                ready.countDown();
                List<Long> times = new ArrayList<>();
                for (long end = start.get() + nanos; times.isEmpty() || System.nanoTime() < end; ) {
                    long began = System.nanoTime();
                    step.run();
                    times.add(System.nanoTime() - began);
                }
                return times;
            }));
        }
        ready.await();
        start.complete(System.nanoTime());
        List<Long> all = new ArrayList<>();
        for (Future<List<Long>> worker : workers) all.addAll(worker.get());
        double seconds = (System.nanoTime() - start.get()) / 1e9;
        threads.shutdown();
        Collections.sort(all);
        return all.size() / seconds + " " + all.get(all.size() / 2) + " " + all.get(all.size() * 99 / 100);
    }

    void close() throws Exception {
        for (AutoCloseable closer : closers) closer.close();
        ExecutorService threads = Executors.newCachedThreadPool();
        for (CuratorFramework client : clients) threads.execute(client::close);
        threads.shutdown();
        threads.awaitTermination(5, TimeUnit.MINUTES);
    }
}
