import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.framework.recipes.cache.CuratorCache;
import org.apache.curator.framework.recipes.cache.CuratorCacheListener;
import org.apache.curator.framework.recipes.leader.LeaderLatch;
import org.apache.curator.framework.recipes.locks.InterProcessMutex;
import org.apache.curator.retry.RetryForever;
import org.apache.zookeeper.CreateMode;
import org.apache.zookeeper.KeeperException;
import org.apache.zookeeper.Op;
import org.apache.zookeeper.OpResult;
import org.apache.zookeeper.ZooDefs;

/** Uses Curator and the Java client under it, and throws at the first result that is wrong. */
public class Client {
    static final BlockingQueue<String> events = new LinkedBlockingQueue<>();

    static void check(Object got, Object want) {
        if (!want.equals(got)) {
            throw new AssertionError("got " + got + ", want " + want);
        }
    }

    static void expect(String event) throws InterruptedException {
        check(events.poll(2, TimeUnit.MINUTES), event);
    }

    static CuratorFramework connect(String servers) throws InterruptedException {
        CuratorFramework client = CuratorFrameworkFactory.newClient(servers, 40000, 40000, new RetryForever(50));
        client.start();
        client.blockUntilConnected();
        return client;
    }

    public static void main(String[] args) throws Exception {
        try (CuratorFramework a = connect(args[0]); CuratorFramework b = connect(args[0]); CuratorCache cache = CuratorCache.build(b, "/tree")) {
            a.create().withACL(ZooDefs.Ids.CREATOR_ALL_ACL).forPath("/bobs", "private".getBytes());
            check(a.getACL().forPath("/bobs").get(0).getId().toString().trim(), "'sasl,'bob");
            List<OpResult> read = a.getZookeeperClient().getZooKeeper().multi(List.of(Op.getData("/bobs"), Op.getChildren("/missing")));
            check(new String(((OpResult.GetDataResult) read.get(0)).getData()), "private");
            check(((OpResult.ErrorResult) read.get(1)).getErr(), KeeperException.Code.NONODE.intValue());

            cache.listenable().addListener(CuratorCacheListener.builder()
                .forInitialized(() -> events.add("initialized"))
                .forCreates(node -> events.add("created " + node.getPath()))
                .forChanges((old, node) -> events.add("changed to " + new String(node.getData())))
                .forDeletes(node -> events.add("deleted " + node.getPath()))
                .build());
            cache.start();
            expect("initialized");
            a.create().creatingParentContainersIfNeeded().withMode(CreateMode.EPHEMERAL).forPath("/tree/e");
            expect("created /tree");
            expect("created /tree/e");
            a.create().withTtl(600000).withMode(CreateMode.PERSISTENT_WITH_TTL).forPath("/tree/ttl");
            expect("created /tree/ttl");
            a.transaction().forOperations(a.transactionOp().check().forPath("/tree"), a.transactionOp().delete().forPath("/tree/ttl"));
            expect("deleted /tree/ttl");

            InterProcessMutex held = new InterProcessMutex(a, "/lock"), wanted = new InterProcessMutex(b, "/lock");
            held.acquire();

            System.out.println("kill the leader");
            System.in.read();
            check(wanted.acquire(100, TimeUnit.MILLISECONDS), false);
            held.release();
            check(wanted.acquire(2, TimeUnit.MINUTES), true);
            a.setData().forPath("/tree/e", "after".getBytes());
            expect("changed to after");
            try (LeaderLatch latch = new LeaderLatch(b, "/election")) {
                latch.start();
                check(latch.await(2, TimeUnit.MINUTES), true);
            }
            a.close();
            expect("deleted /tree/e");
        }
        System.out.println("ok");
    }
}
