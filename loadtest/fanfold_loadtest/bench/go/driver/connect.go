package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

// connectConn carries a generated stub's unary calls over HTTP, by the Connect protocol.
type connectConn struct {
	url, key, contentType string
	client                *http.Client
	marshal               func(proto.Message) ([]byte, error)
	unmarshal             func([]byte, proto.Message) error
}

// newConnectConn takes the encoding "proto" or "json".
func newConnectConn(url, key, encoding string) *connectConn {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 1024}}
	conn := &connectConn{url, key, "application/" + encoding, client, proto.Marshal, proto.Unmarshal}
	if encoding == "json" {
		conn.marshal, conn.unmarshal = protojson.Marshal, protojson.Unmarshal
	}
	return conn
}

func (c *connectConn) Invoke(ctx context.Context, method string, request, reply any, _ ...grpc.CallOption) error {
	body, err := c.marshal(request.(proto.Message))
	if err != nil {
		return err
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url+method, bytes.NewReader(body))
	if err != nil {
		return err
	}
	post.Header.Set("content-type", c.contentType)
	post.Header.Set("authorization", "Bearer "+c.key)
	if deadline, ok := ctx.Deadline(); ok {
		post.Header.Set("connect-timeout-ms", strconv.FormatInt(max(0, time.Until(deadline).Milliseconds()), 10))
	}
	response, err := c.client.Do(post)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", response.Status, body)
	}
	return c.unmarshal(body, reply.(proto.Message))
}

func (*connectConn) NewStream(context.Context, *grpc.StreamDesc, string, ...grpc.CallOption) (grpc.ClientStream, error) {
	return nil, errors.New("the driver makes only unary calls over HTTP")
}
