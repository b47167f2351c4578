package main

import (
	"context"
	"crypto/rand"
	"log"
	"sync"
	"sync/atomic"
	"time"

	pb "fanfold/clients/go/fanfoldv1"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/redis/go-redis/v9"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"
)

const (
	sequenceBits = 20
	capBytes     = 800 * entryBytes

	// $5 is the ID of the post that this one replies to, and $6 of the one that it reposts.
	insertPost = `
WITH post AS (
    INSERT INTO rival_posts (position, author, post_id, text, reply_to, repost_of, pulled)
    SELECT $1, number, $3, $4, (SELECT position FROM fanfold.posts WHERE post_id = $5),
           (SELECT position FROM fanfold.posts WHERE post_id = $6),
           EXISTS (SELECT FROM fanfold.pull_set WHERE author = number)
    FROM fanfold.users WHERE user_id = $2 RETURNING *
)
SELECT author, pulled, coalesce(repost_of, 0), coalesce(
    (SELECT author FROM fanfold.posts WHERE position = post.reply_to AND author <> post.author), 0
) FROM post`
	selectFollowers = `SELECT ARRAY(SELECT follower_id FROM fanfold.follows WHERE followee = $1)`
)

// push appends an entry to those of the keys that exist, and trims one that has twice its cap.
var push = redis.NewScript(`
for _, key in ipairs(KEYS) do
  if redis.call('EXISTS', key) == 1 and redis.call('APPEND', key, ARGV[1]) > 2 * ARGV[2] then
    redis.call('SET', key, redis.call('GETRANGE', key, -ARGV[2], -1))
  end
end
return 0`)

// writer commits posts to Postgres, and then fans them out from a queue in memory. It takes them
// one at a time, so that appending keeps every timeline in order.
type writer struct {
	postgres *pgxpool.Pool
	redis    *redis.Client
	queue    chan fanOut
	pending  atomic.Int64

	mutex        sync.Mutex
	lastPosition uint64
}

type fanOut struct {
	entry
	author      uint64
	authorID    string
	isCelebrity bool
	stored      []byte
}

func newWriter(postgres *pgxpool.Pool, store *redis.Client) *writer {
	w := &writer{postgres: postgres, redis: store, queue: make(chan fanOut, 10_000)}
	go func() {
		for job := range w.queue {
			if err := w.deliver(context.Background(), job); err != nil {
				log.Fatal(err)
			}
			w.pending.Add(-1)
		}
	}()
	return w
}

func (w *writer) createPost(ctx context.Context, request *pb.CreatePostRequest) (*pb.CreatePostResponse, error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	now := time.Now().Truncate(time.Millisecond)
	w.lastPosition = max(w.lastPosition+1, uint64(now.UnixMilli())<<sequenceBits)
	post := &pb.Post{
		PostId: rand.Text(), AuthorId: request.AuthorId, Text: request.Text, CreateTime: timestamppb.New(now),
		ReplyToPostId: request.ReplyToPostId, RepostOfPostId: request.RepostOfPostId,
	}
	job := fanOut{entry: entry{position: w.lastPosition}, authorID: post.AuthorId}
	var err error
	job.stored = append([]byte{byte(len(post.AuthorId))}, post.AuthorId...)
	if job.stored, err = (proto.MarshalOptions{}).MarshalAppend(job.stored, post); err != nil {
		return nil, err
	}
	// A deadline between the commit and the queue would lose the post.
	err = w.postgres.QueryRow(context.WithoutCancel(ctx), insertPost,
		job.position, post.AuthorId, post.PostId, post.Text, post.ReplyToPostId, post.RepostOfPostId,
	).Scan(&job.author, &job.isCelebrity, &job.original, &job.repliesTo)
	if err != nil {
		return nil, err
	}
	w.pending.Add(1)
	w.queue <- job
	return &pb.CreatePostResponse{Post: post}, nil
}

func (w *writer) deliver(ctx context.Context, job fanOut) error {
	keys := []string{outboxKey(job.author)}
	if !job.isCelebrity {
		if err := w.postgres.QueryRow(ctx, selectFollowers, job.author).Scan(&keys); err != nil {
			return err
		}
		for i, follower := range keys {
			keys[i] = timelineKey(follower)
		}
	}
	// Authors see all their own replies.
	own := entry{position: job.position, original: job.original}
	pipeline := w.redis.Pipeline()
	pipeline.Set(ctx, postKey(job.position), job.stored, 0)
	push.Eval(ctx, pipeline, []string{timelineKey(job.authorID)}, own.encode(), capBytes)
	push.Eval(ctx, pipeline, keys, job.encode(), capBytes)
	_, err := pipeline.Exec(ctx)
	return err
}

func (w *writer) getStatus(context.Context, *pb.GetStatusRequest) (*pb.GetStatusResponse, error) {
	return &pb.GetStatusResponse{PendingJobs: w.pending.Load()}, nil
}
