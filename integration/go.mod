module github.com/zookit/zookit/integration

go 1.26.0

require (
	github.com/go-zookeeper/zk v1.0.4
	github.com/zookit/zookit v0.0.0
)

replace github.com/zookit/zookit => ../
