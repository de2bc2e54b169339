// Workerpool works through a queue with several goroutines, in any number of processes.
//
//	go run ./cmd/zookit serve
//	go run ./examples/workerpool                       # as often as you like
//	go run ./examples/workerpool 12 360 not-a-number   # puts three jobs
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"math/big"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/zookit/zookit/queue"
	"github.com/zookit/zookit/recipes"
)

func main() {
	servers := flag.String("server", "127.0.0.1:2181", "the ZooKeeper servers")
	flag.Parse()
	ctx, _ := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	if err := run(ctx, *servers, flag.Args()); err != nil && ctx.Err() == nil {
		log.Fatal(err)
	}
}

// run puts the given jobs, or works if there are none.
func run(ctx context.Context, servers string, args []string) error {
	c, err := recipes.Connect(ctx, servers)
	if err != nil {
		return err
	}
	defer c.Close()
	// A job that fails three times, or kills its worker as often, moves to jobs.DeadLetters().
	jobs := queue.New(c, "/queues/primes", queue.WithMaxAttempts(3))

	if len(args) > 0 {
		var batch [][]byte
		for _, arg := range args {
			batch = append(batch, []byte(arg))
		}
		return jobs.Put(ctx, batch...)
	}

	ctx, fail := context.WithCancelCause(ctx)
	var workers sync.WaitGroup
	for range 4 {
		workers.Go(func() { fail(work(ctx, jobs)) })
	}
	workers.Wait()
	fail(nil)
	return context.Cause(ctx)
}

func work(ctx context.Context, jobs *queue.Queue) error {
	for {
		job, err := jobs.Take(ctx)
		if err != nil {
			return err
		}
		if err := handle(job); err != nil {
			log.Printf("attempt %d at %q: %v", job.Attempt, job.Data, err)
		}
	}
}

// handle uses the job's context, which outlasts a shutdown and ends if the claim
// is lost. A job may come twice, so what it does should be safe to repeat.
func handle(job *queue.Item) error {
	ctx := job.Context()
	defer job.Nack(context.WithoutCancel(ctx))
	n, ok := new(big.Int).SetString(string(job.Data), 10)
	if !ok {
		return errors.New("not a number")
	}
	log.Printf("%v is prime: %v", n, n.ProbablyPrime(20))
	return job.Ack(ctx)
}
