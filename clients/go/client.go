package fanfold

import (
	"fmt"
	"sync"

	"fanfold/clients/go/fanfoldv1"
)

// Client calls Fanfold. Make one and share it between goroutines.
type Client struct {
	fanfoldv1.FeedServiceClient
	Admin fanfoldv1.AdminServiceClient
	// Testing is served only by `fanfold serve --ephemeral`, which package fanfoldtest runs.
	Testing fanfoldv1.TestingServiceClient

	channel *channel
	close   func() error
}

// New returns a client, which connects at its first call.
func New(config Config) (*Client, error) {
	config, err := config.withDefaults()
	if err != nil {
		return nil, err
	}
	closed := make(chan struct{})
	channel := &channel{config: config, closed: closed}
	if channel.conn, err = dial(config, (&batcher{channel: channel}).intercept); err != nil {
		return nil, fmt.Errorf("fanfold: %w", err)
	}
	return &Client{
		FeedServiceClient: fanfoldv1.NewFeedServiceClient(channel),
		Admin:             fanfoldv1.NewAdminServiceClient(channel),
		Testing:           fanfoldv1.NewTestingServiceClient(channel),
		channel:           channel,
		close: sync.OnceValue(func() error {
			close(closed)
			return channel.conn.Close()
		}),
	}, nil
}

// Close ends every call and watch with the code Canceled, and refuses new ones.
func (c *Client) Close() error {
	return c.close()
}
