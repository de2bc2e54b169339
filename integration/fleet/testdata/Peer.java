import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.*;
import java.util.stream.Collectors;
import org.apache.curator.framework.*;
import org.apache.curator.framework.recipes.atomic.DistributedAtomicLong;
import org.apache.curator.framework.recipes.barriers.DistributedBarrier;
import org.apache.curator.framework.recipes.leader.LeaderLatch;
import org.apache.curator.framework.recipes.locks.*;
import org.apache.curator.retry.RetryForever;
import org.apache.curator.x.discovery.*;
import org.springframework.cloud.zookeeper.discovery.ZookeeperInstance;

/** A Curator client that answers each line of input, "verb kind path", with one line. */
public class Peer {
    static CuratorFramework client;
    static final Map<String, InterProcessReadWriteLock> readWrite = new HashMap<>();
    static final Map<String, AutoCloseable> held = new HashMap<>();

    public static void main(String[] args) throws Exception {
        client = CuratorFrameworkFactory.builder().connectString(args[0]).ensembleTracker(false)
                .retryPolicy(new RetryForever(1)).build();
        client.start();
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = in.readLine()) != null; ) {
            String[] words = line.split(" ");
            System.out.println(run(words[0], words[1], words[2]));
        }
        System.exit(0);
    }

    static Object run(String verb, String kind, String path) throws Exception {
        switch (verb) {
            case "acquire" -> held.put(kind + path, acquire(kind, path));
            case "release" -> held.remove(kind + path).close();
            case "raise" -> {
                try (AutoCloseable lock = acquire(kind, path)) {
                    int n = Integer.parseInt(new String(client.getData().forPath("/tally")));
                    client.setData().forPath("/tally", Integer.toString(n + 1).getBytes());
                }
            }
            case "leader" -> { return new LeaderLatch(client, path).getLeader().getId(); }
            case "add" -> { return new DistributedAtomicLong(client, path, new RetryForever(1)).add(Long.parseLong(kind)).postValue(); }
            case "sync" -> client.setData().forPath("/tally"); // what follows a write is up to date
            case "wait" -> new DistributedBarrier(client, path).waitOnBarrier();
            case "discover" -> {
                return discovery(path).queryForInstances(kind).stream().map(Peer::describe).sorted().collect(Collectors.joining("; "));
            }
            default -> throw new IllegalArgumentException(verb);
        }
        return "done";
    }

    static AutoCloseable acquire(String kind, String path) throws Exception {
        InterProcessReadWriteLock both = readWrite.computeIfAbsent(path, p -> new InterProcessReadWriteLock(client, p));
        switch (kind) {
            case "mutex": return lock(new InterProcessMutex(client, path));
            case "read": return lock(both.readLock());
            case "write": return lock(both.writeLock());
            case "permit": return new InterProcessSemaphoreV2(client, path, 1).acquire();
            case "barrier":
                DistributedBarrier barrier = new DistributedBarrier(client, path);
                barrier.setBarrier();
                return barrier::removeBarrier;
            case "latch":
                LeaderLatch latch = new LeaderLatch(client, path, "java");
                latch.start();
                latch.await();
                return latch;
            default:
                // The builder lists the machine's interfaces, and fails if a container's goes meanwhile.
                ZookeeperInstance payload = kind.equals("spring") ? new ZookeeperInstance("orders-1", "orders", Map.of("zone", "eu")) : null;
                ServiceDiscovery<ZookeeperInstance> discovery = discovery(path);
                discovery.registerService(new ServiceInstance<>("orders", kind, "192.0.2.1", 8080, null, payload,
                        System.currentTimeMillis(), ServiceType.DYNAMIC, null));
                return discovery;
        }
    }

    static AutoCloseable lock(InterProcessLock lock) throws Exception {
        lock.acquire();
        return lock::release;
    }

    static ServiceDiscovery<ZookeeperInstance> discovery(String base) throws Exception {
        ServiceDiscovery<ZookeeperInstance> discovery = ServiceDiscoveryBuilder.builder(ZookeeperInstance.class).client(client).basePath(base).build();
        discovery.start();
        return discovery;
    }

    static String describe(ServiceInstance<ZookeeperInstance> in) {
        return in.getId() + " " + in.buildUriSpec() + " " + (in.getPayload() == null ? null : in.getPayload().metadata);
    }
}
