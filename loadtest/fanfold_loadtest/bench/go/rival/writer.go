package main

import (
	"context"
	"crypto/rand"
	"sync"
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
), ARRAY(SELECT follower_id FROM fanfold.follows WHERE followee = author AND NOT pulled) FROM post`
)

// push appends an entry to those of the keys that exist, and trims one that has twice its cap.
var push = redis.NewScript(`
for _, key in ipairs(KEYS) do
  if redis.call('EXISTS', key) == 1 and redis.call('APPEND', key, ARGV[1]) > 2 * ARGV[2] then
    redis.call('SET', key, redis.call('GETRANGE', key, -ARGV[2], -1))
  end
end
return 0`)

// writer commits a post to Postgres and fans it out before it answers. It takes one post at a time,
// so that appending keeps every timeline in order.
type writer struct {
	postgres     *pgxpool.Pool
	redis        *redis.Client
	mutex        sync.Mutex
	lastPosition uint64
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
	stored := append([]byte{byte(len(post.AuthorId))}, post.AuthorId...)
	stored, err := proto.MarshalOptions{}.MarshalAppend(stored, post)
	if err != nil {
		return nil, err
	}
	// A deadline between the commit and the fan-out would lose the post.
	ctx = context.WithoutCancel(ctx)
	var author uint64
	var isCelebrity bool
	var followers []string
	pushed := entry{position: w.lastPosition}
	err = w.postgres.QueryRow(ctx, insertPost,
		pushed.position, post.AuthorId, post.PostId, post.Text, post.ReplyToPostId, post.RepostOfPostId,
	).Scan(&author, &isCelebrity, &pushed.original, &pushed.repliesTo, &followers)
	if err != nil {
		return nil, err
	}
	var keys []string
	if isCelebrity {
		keys = append(keys, outboxKey(author))
	}
	for _, follower := range followers {
		keys = append(keys, timelineKey(follower))
	}
	// Authors see all their own replies.
	own := entry{position: pushed.position, original: pushed.original}
	pipeline := w.redis.Pipeline()
	pipeline.Set(ctx, postKey(pushed.position), stored, 0)
	push.Eval(ctx, pipeline, []string{timelineKey(post.AuthorId)}, own.encode(), capBytes)
	push.Eval(ctx, pipeline, keys, pushed.encode(), capBytes)
	_, err = pipeline.Exec(ctx)
	return &pb.CreatePostResponse{Post: post}, err
}
