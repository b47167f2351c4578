package fanfold_test

import (
	"context"
	"crypto/rand"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"

	fanfold "fanfold/clients/go"
	pb "fanfold/clients/go/fanfoldv1"
)

func TestAWriteWhoseRepliesAreLostTakesEffectOnce(t *testing.T) {
	lossy := &wire{fault: func(call attempt) error {
		if err := call.send(); err != nil || call.number > 2 {
			return err
		}
		return refusal(codes.Unavailable, 0)
	}}
	author := rand.Text()

	post(t, lossy.connect(t, fanfold.Config{}), author, "rye")

	equal(t, len(lossy.seen()), 3)
	equal(t, profile(t, author), []string{"rye"})
}

func TestARequestThatIsUsedTwiceMakesTwoWritesUnlessItHasAnID(t *testing.T) {
	client := connect(t, fanfold.Config{})
	for id, want := range map[string]int{"": 2, "mine": 1} {
		request := &pb.CreatePostRequest{AuthorId: rand.Text(), Text: "rye", RequestId: id}
		for range 2 {
			_, err := client.CreatePost(t.Context(), request)
			check(t, err)
		}
		equal(t, len(profile(t, request.AuthorId)), want)
	}
}

func TestAFailedWriteCanBeRepeatedWithTheIDInItsError(t *testing.T) {
	lossy := &wire{fault: func(call attempt) error {
		check(t, call.send())
		return refusal(codes.Unavailable, 0)
	}}
	request := &pb.CreatePostRequest{AuthorId: rand.Text(), Text: "rye"}

	_, err := lossy.connect(t, fanfold.Config{MaxAttempts: 1}).CreatePost(t.Context(), request)
	request.RequestId = failure(t, err, codes.Unavailable).RequestID
	_, err = connect(t, fanfold.Config{}).CreatePost(t.Context(), request)

	check(t, err)
	equal(t, profile(t, request.AuthorId), []string{"rye"})
}

func TestEveryMethodIsSafeToRetry(t *testing.T) {
	for _, file := range []protoreflect.FileDescriptor{pb.File_fanfold_v1_feed_proto, pb.File_fanfold_v1_admin_proto} {
		methods := file.Services().Get(0).Methods()
		for i := range methods.Len() {
			method := methods.Get(i)
			if method.Name() == "BatchWrite" {
				continue // Each of its writes is one of the other methods' requests.
			}
			level := method.Options().(*descriptorpb.MethodOptions).GetIdempotencyLevel()
			if level == descriptorpb.MethodOptions_IDEMPOTENCY_UNKNOWN && method.Input().Fields().ByName("request_id") == nil {
				t.Errorf("%s is not idempotent, and has no request ID", method.Name())
			}
		}
	}
}

// These run on a simulated clock, and their attempts never leave the process.
func TestPausesGrowObeyTheHintAndKeepWithinTheDeadline(t *testing.T) {
	const ms = time.Millisecond
	for name, c := range map[string]struct {
		config fanfold.Config
		code   codes.Code
		hint   time.Duration
		pauses []time.Duration
	}{
		"unavailable":      {fanfold.Config{}, codes.Unavailable, 0, []time.Duration{100 * ms, 200 * ms, 400 * ms, 800 * ms}},
		"capped":           {fanfold.Config{MaxAttempts: 8}, codes.Unavailable, 0, []time.Duration{100 * ms, 200 * ms, 400 * ms, 800 * ms, 1600 * ms, 2000 * ms, 2000 * ms}},
		"hint":             {fanfold.Config{MaxAttempts: 3}, codes.ResourceExhausted, 3000 * ms, []time.Duration{3000 * ms, 3000 * ms}},
		"short deadline":   {fanfold.Config{Timeout: 500 * ms}, codes.Unavailable, 0, []time.Duration{100 * ms, 200 * ms}},
		"hint is too long": {fanfold.Config{}, codes.ResourceExhausted, time.Minute, nil},
		"no hint":          {fanfold.Config{}, codes.ResourceExhausted, 0, nil},
		"internal":         {fanfold.Config{}, codes.Internal, 0, nil},
		"retries off":      {fanfold.Config{MaxAttempts: 1}, codes.Unavailable, 0, nil},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var times []time.Time
				refusing := &wire{fault: func(attempt) error {
					times = append(times, time.Now())
					return refusal(c.code, c.hint)
				}}

				_, err := refusing.connect(t, c.config).GetUser(t.Context(), &pb.GetUserRequest{})

				failure(t, err, c.code)
				equal(t, len(times), len(c.pauses)+1)
				equal(t, time.Since(times[len(times)-1]), 0)
				for i, least := range c.pauses {
					if pause := times[i+1].Sub(times[i]); pause < least || pause > least/10*13 {
						t.Errorf("pause %d took %v, want %v and up to 30%% more", i, pause, least)
					}
				}
			})
		})
	}
}

func TestACallHasTheDefaultDeadlineUnlessItBringsItsOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		silent := &wire{fault: func(call attempt) error {
			<-call.ctx.Done()
			return status.FromContextError(call.ctx.Err()).Err()
		}}
		client := silent.connect(t, fanfold.Config{})
		for _, want := range []time.Duration{10 * time.Second, time.Minute} {
			ctx, started := t.Context(), time.Now()
			if want == time.Minute {
				ctx = within(t, want)
			}
			_, err := client.GetUser(ctx, &pb.GetUserRequest{})
			equal(t, errors.Is(err, context.DeadlineExceeded), true)
			equal(t, time.Since(started), want)
		}
	})
}

func TestCancellingOrClosingEndsAPause(t *testing.T) {
	for _, closing := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			refusing := &wire{fault: func(attempt) error { return refusal(codes.Unavailable, 0) }}
			client := refusing.connect(t, fanfold.Config{})
			ctx, end := context.WithCancel(t.Context())
			defer end()
			if closing {
				end = func() { client.Close() }
			}
			time.AfterFunc(time.Millisecond, end)

			_, err := client.GetUser(ctx, &pb.GetUserRequest{})

			equal(t, errors.Is(err, context.Canceled), true)
			equal(t, len(refusing.seen()), 1)
		})
	}
}

func TestTheServersOwnHintIsRead(t *testing.T) {
	t.Parallel()
	strict := serve(t, "REFRESH_RATE=0.001", "REFRESH_BURST=1")
	client := connect(t, fanfold.Config{Address: strict.address})
	request := &pb.GetHomeFeedRequest{UserId: newAuthor(t)}
	for range 2 {
		page, err := client.GetHomeFeed(t.Context(), request)
		check(t, err)
		request.RefreshToken = page.GetRefreshToken()
	}

	_, alone := client.GetHomeFeed(t.Context(), request)
	batching := (&batches{}).busyClient(t, fanfold.Config{Address: strict.address, MaxBatchSize: 2})
	first, second := start(t.Context(), batching, request), start(t.Context(), batching, request)

	for _, err := range []error{alone, (<-first).err, (<-second).err} {
		equal(t, failure(t, err, codes.ResourceExhausted).RetryAfter > time.Minute, true)
	}
}
