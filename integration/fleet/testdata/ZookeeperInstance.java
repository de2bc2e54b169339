package org.springframework.cloud.zookeeper.discovery;

import java.util.Map;

/** Stands in for Spring Cloud's payload class, which Debian lacks: the same name and properties. */
public class ZookeeperInstance {
    public String id;
    public String name;
    public Map<String, String> metadata;

    public ZookeeperInstance() {}

    public ZookeeperInstance(String id, String name, Map<String, String> metadata) {
        this.id = id;
        this.name = name;
        this.metadata = metadata;
    }
}
