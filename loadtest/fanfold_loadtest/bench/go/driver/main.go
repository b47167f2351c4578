// Command driver reads first pages from one server, through Fanfold's Go client or a generated stub.
// Each line of its input is an order in JSON, and it prints a line for each. See drivers.py.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"io"
	"log"
	"os"
	"runtime/debug"

	fanfold "fanfold/clients/go"
	pb "fanfold/clients/go/fanfoldv1"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
)

// order asks for a closed loop if it has Callers, for an open loop if it has a Rate, and otherwise
// for each reader's page.
type order struct {
	Readers                      []string
	PageSize, BatchSize, Callers int
	Ranked                       bool
	Rate, Seconds, WarmUpSeconds float64
	// The feed that each reader reads with GetFeed. With none, they read their home feeds.
	Feeds   []string
	Popular bool
	// Filters the home feed. A page that is not full is then counted, and is not wrong.
	Label string
	// If not 0, each reader reads their badge instead. One with this count is a whole page.
	Unread int
	// What each home page adds to its posts.
	Include []pb.Include
}

type outcome struct {
	Pages, ShortPages int
	P99Ms             float64
	Feeds             [][]byte
	// The first call that failed, and the first page that was short or degraded.
	Failure, WrongPage string
}

func main() {
	address := flag.String("address", "", "the server's HOST:PORT")
	useClient := flag.Bool("client", false, "use Fanfold's client at its defaults, and not a stub")
	encoding := flag.String("http", "", "call over HTTP in this encoding, proto or json; the address is then a URL")
	flag.Parse()
	// The driver shares the machine, so it should take as little from the server as it can.
	debug.SetGCPercent(-1)
	debug.SetMemoryLimit(512 << 20)

	ctx, key := context.Background(), os.Getenv("FANFOLD_READ_KEYS")
	var feeds pb.FeedServiceClient
	var err error
	if *useClient {
		feeds, err = fanfold.New(fanfold.Config{Address: *address, Token: key})
	} else if *encoding != "" {
		feeds = pb.NewFeedServiceClient(newConnectConn(*address, key, *encoding))
	} else {
		var conn *grpc.ClientConn
		conn, err = grpc.NewClient(*address, grpc.WithTransportCredentials(insecure.NewCredentials()))
		feeds = pb.NewFeedServiceClient(conn)
		ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+key)
	}
	for orders := json.NewDecoder(os.Stdin); err == nil; {
		load := &load{feeds: feeds}
		if err = orders.Decode(&load.order); err == nil {
			err = json.NewEncoder(os.Stdout).Encode(load.run(ctx))
		}
	}
	if err != io.EOF {
		log.Fatal(err)
	}
}
