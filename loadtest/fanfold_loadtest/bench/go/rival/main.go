// Command rival is the feed service that a team might write in Go instead of using Fanfold. It
// serves first pages and takes posts. docs/benchmarks.md lists the work that it skips.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net"
	"os"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/redis/go-redis/v9"
	"google.golang.org/grpc"
)

func main() {
	tuned := flag.Bool("tuned", false, "cache in process, share Redis trips, and tune the runtime")
	flag.Parse()

	redisOptions := must(redis.ParseURL(os.Getenv("FANFOLD_REDIS_URL")))
	// A connection for each caller. RESP2 spares a check for push messages before each reply.
	redisOptions.PoolSize, redisOptions.Protocol = 64, 2
	store := redis.NewClient(redisOptions)
	pages := &pages{redis: store}
	service := &service{key: []byte("Bearer " + os.Getenv("FANFOLD_READ_KEYS")), pages: pages}
	service.fillOne = func(ctx context.Context, page *page) error { return pages.fill(ctx, page) }
	options := []grpc.ServerOption{grpc.ForceServerCodecV2(codec{})}

	if *tuned {
		// The same lifetimes and sizes as Fanfold's defaults.
		pages.outboxes = newCache(500*time.Millisecond, 32<<20)
		pages.posts = newCache(5*time.Second, 64<<20)
		gatherer := make(gatherer, 128)
		service.fillOne = gatherer.fill
		go gatherer.serve(pages)
		// A second thread spends much of its time looking for work. $GOMAXPROCS overrides this.
		if os.Getenv("GOMAXPROCS") == "" {
			runtime.GOMAXPROCS(1)
		}
		debug.SetGCPercent(800)
		options = append(options,
			// Reused goroutines keep their grown stacks, and fixed windows need no pings.
			grpc.NumStreamWorkers(256),
			grpc.StaticStreamWindowSize(1<<20),
			grpc.StaticConnWindowSize(16<<20),
			grpc.WriteBufferSize(512<<10),
		)
	}

	postgres := must(pgxpool.New(context.Background(), os.Getenv("FANFOLD_POSTGRES_URL")))
	service.writer = &writer{postgres: postgres, redis: store}
	server := grpc.NewServer(options...)
	service.register(server)
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	fmt.Println(listener.Addr())
	log.Fatal(server.Serve(listener))
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
