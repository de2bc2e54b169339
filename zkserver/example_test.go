package zkserver_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/zookit/zookit/zkserver"
)

// Any ZooKeeper client can use an embedded server.
func Example() {
	dir, err := os.MkdirTemp("", "zookit")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	server, err := zkserver.Start(context.Background(), zkserver.Config{DataDir: dir})
	if err != nil {
		log.Panic(err)
	}
	defer server.Close()

	conn, _, err := zk.Connect([]string{server.Addr()}, 10*time.Second)
	if err != nil {
		log.Panic(err)
	}
	defer conn.Close()
	path, err := conn.Create("/job-", []byte("on disk"), zk.FlagSequence, zk.WorldACL(zk.PermAll))
	fmt.Println(server.Status().Mode, path, err)
	// Output: standalone /job-0000000000 <nil>
}
