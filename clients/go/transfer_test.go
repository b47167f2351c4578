package fanfold_test

import (
	"crypto/rand"
	"io"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	fanfold "fanfold/clients/go"
	pb "fanfold/clients/go/fanfoldv1"
)

func creating(request *pb.CreatePostRequest) *pb.Write {
	return &pb.Write{Request: &pb.Write_CreatePost{CreatePost: request}}
}

func TestABatchWhoseRepliesAreLostMakesEachWriteOnce(t *testing.T) {
	lossy := &wire{fault: func(call attempt) error {
		if err := call.send(); err != nil || call.number > 2 {
			return err
		}
		return refusal(codes.Unavailable, 0)
	}}
	author := rand.Text()
	twice := creating(&pb.CreatePostRequest{AuthorId: author, Text: "rye"})
	named := creating(&pb.CreatePostRequest{AuthorId: author, Text: "spelt", RequestId: "mine"})
	batch := &pb.BatchWriteRequest{Requests: []*pb.Write{twice, twice, named}}
	before := proto.Clone(batch)

	_, err := lossy.connect(t, fanfold.Config{}).BatchWrite(t.Context(), batch)

	check(t, err)
	equal(t, len(lossy.seen()), 3)
	equal(t, profile(t, author), []string{"spelt", "rye", "rye"})
	equal(t, proto.Equal(batch, before), true)
	sent := lossy.seen()[0].request.(*pb.BatchWriteRequest)
	equal(t, sent.Requests[2].GetCreatePost().GetRequestId(), "mine")
}

func TestAnEmptyWriteInABatchFailsAlone(t *testing.T) {
	good := creating(&pb.CreatePostRequest{AuthorId: rand.Text(), Text: "rye"})
	batch := &pb.BatchWriteRequest{Requests: []*pb.Write{nil, {}, creating(nil), good}}

	reply, err := connect(t, fanfold.Config{}).BatchWrite(t.Context(), batch)

	check(t, err)
	var failed []bool
	for _, result := range reply.GetResults() {
		failed = append(failed, result.GetError() != nil)
	}
	equal(t, failed, []bool{true, true, true, false})
}

func TestEveryWriteOfABatchCanCarryARequestID(t *testing.T) {
	fields := (&pb.Write{}).ProtoReflect().Descriptor().Fields()
	for i := range fields.Len() {
		if field := fields.Get(i); field.Message().Fields().ByName("request_id") == nil {
			t.Errorf("%s has no request ID", field.Name())
		}
	}
}

func TestWaitForFanoutOutlastsTheTimeoutButNotItsContext(t *testing.T) {
	client := connect(t, fanfold.Config{Timeout: time.Nanosecond})

	_, err := client.Admin.GetStatus(t.Context(), &pb.GetStatusRequest{})
	failure(t, err, codes.DeadlineExceeded)
	_, err = client.Admin.WaitForFanout(t.Context(), &pb.WaitForFanoutRequest{})
	check(t, err)
	_, err = client.Admin.WaitForFanout(within(t, 0), &pb.WaitForFanoutRequest{})
	failure(t, err, codes.DeadlineExceeded)
}

func TestImportedRecordsAreExported(t *testing.T) {
	client, author := connect(t, fanfold.Config{}), rand.Text()
	made := timestamppb.New(time.Date(2024, 5, 1, 0, 0, 0, 0, time.UTC))
	records := &pb.Records{Posts: []*pb.ImportedPost{{PostId: author, AuthorId: author, Text: "rye", CreateTime: made}}}

	_, err := client.Admin.ImportRecords(t.Context(), &pb.ImportRecordsRequest{Records: records})
	check(t, err)

	var exported []string
	request := &pb.ExportRecordsRequest{Kind: pb.RecordKind_RECORD_KIND_POSTS, UserId: author}
	for page, err := range fanfold.Pages(t.Context(), client.Admin.ExportRecords, request) {
		check(t, err)
		for _, post := range page.GetRecords().GetPosts() {
			exported = append(exported, post.GetText())
		}
	}
	equal(t, exported, []string{"rye"})
}

func TestAnOrdinaryServerHasNoReset(t *testing.T) {
	_, err := connect(t, fanfold.Config{}).Testing.Reset(t.Context(), &pb.ResetRequest{})

	failure(t, err, codes.Unimplemented)
}

func TestASnapshotIsStreamedToItsEnd(t *testing.T) {
	client, author := connect(t, fanfold.Config{}), rand.Text()
	_, err := client.CreatePost(t.Context(), &pb.CreatePostRequest{AuthorId: author, Text: "rye"})
	check(t, err)

	stream, err := client.Admin.ExportSnapshot(t.Context(), &pb.ExportSnapshotRequest{UserId: author})
	check(t, err)

	var counts []int
	for reply, err := stream.Recv(); err != io.EOF; reply, err = stream.Recv() {
		check(t, err)
		counts = append(counts, len(reply.GetRecords().GetUsers()), len(reply.GetRecords().GetPosts()))
	}
	equal(t, counts, []int{1, 0, 0, 1})
}
