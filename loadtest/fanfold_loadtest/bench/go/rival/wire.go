package main

// Replies are joined from the bytes that Redis holds, so no post is parsed or serialised on a read.

import (
	"slices"
	"sync"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

// Field numbers from feed.proto.
const (
	resultsField, feedField, itemsField       = 1, 1, 1
	postField, originalField, repostedByField = 1, 3, 4
)

// storedPost is the length of the author's ID in one byte, that ID, and a serialised Post.
type storedPost string

func (p storedPost) authorID() string { return string(p[1 : 1+int(p[0])]) }
func (p storedPost) message() string  { return string(p[1+int(p[0]):]) }

// appendResult adds a page to a BatchGetHomeFeedsResponse.
func appendResult(out []byte, page *page) []byte {
	size := 0
	for i := range page.items {
		size += fieldSize(itemSize(page, i))
	}
	out = appendHeader(out, resultsField, fieldSize(size))
	return appendPage(appendHeader(out, feedField, size), page)
}

// appendPage adds a GetHomeFeedResponse.
func appendPage(out []byte, page *page) []byte {
	for i := range page.items {
		out = appendHeader(out, itemsField, itemSize(page, i))
		eachField(page, i, func(field protowire.Number, value string) {
			out = append(appendHeader(out, field, len(value)), value...)
		})
	}
	return out
}

func itemSize(page *page, i int) (size int) {
	eachField(page, i, func(_ protowire.Number, value string) { size += fieldSize(len(value)) })
	return size
}

// eachField visits the fields of the page's FeedItem number i.
func eachField(page *page, i int, visit func(protowire.Number, string)) {
	item := &page.items[i]
	post := storedPost(page.posts[item.post])
	visit(postField, post.message())
	if item.original != 0 {
		visit(originalField, storedPost(page.posts[item.post+1]).message())
		visit(repostedByField, post.authorID())
		for _, repost := range item.collapsed {
			visit(repostedByField, storedPost(page.posts[repost]).authorID())
		}
	}
}

func fieldSize(length int) int { return 1 + protowire.SizeBytes(length) }

func appendHeader(out []byte, field protowire.Number, length int) []byte {
	return protowire.AppendVarint(append(out, byte(field)<<3|byte(protowire.BytesType)), uint64(length))
}

// encoded is a reply that is already serialised. gRPC returns it to buffers once it is sent.
type encoded = *[]byte

// bufferPool is like gRPC's own, but does not clear a buffer before it is used again.
type bufferPool struct{ pool sync.Pool }

var buffers = &bufferPool{sync.Pool{New: func() any { return new([]byte) }}}

func (p *bufferPool) Put(buffer *[]byte) { p.pool.Put(buffer) }

func (p *bufferPool) Get(length int) *[]byte {
	buffer := p.pool.Get().(*[]byte)
	*buffer = slices.Grow((*buffer)[:0], length)[:length]
	return buffer
}

// codec is protobuf, but lets an encoded reply through untouched.
type codec struct{}

func (codec) Name() string { return "proto" }

func (codec) Marshal(reply any) (mem.BufferSlice, error) {
	if bytes, ok := reply.(encoded); ok {
		return mem.BufferSlice{mem.NewBuffer(bytes, buffers)}, nil
	}
	bytes, err := proto.Marshal(reply.(proto.Message))
	return mem.BufferSlice{mem.SliceBuffer(bytes)}, err
}

func (codec) Unmarshal(data mem.BufferSlice, request any) error {
	return proto.Unmarshal(data.Materialize(), request.(proto.Message))
}
