package fanfoldtest_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	fanfold "fanfold/clients/go"
	"fanfold/clients/go/fanfoldtest"
	pb "fanfold/clients/go/fanfoldv1"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantFeed(t *testing.T, server *fanfoldtest.Server, want ...string) {
	t.Helper()
	var got []string
	for item, err := range fanfold.Items(t.Context(), server.Client.GetHomeFeed, &pb.GetHomeFeedRequest{UserId: "ann"}) {
		check(t, err)
		got = append(got, item.GetPost().GetText())
	}
	if !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func TestAServerServesATestAndLeavesNothingBehind(t *testing.T) {
	program, err := exec.LookPath("fanfold")
	check(t, err)
	folder := t.TempDir()
	t.Setenv("TMPDIR", folder)
	t.Setenv("FANFOLD_BIN", program)
	t.Setenv("PATH", "")

	t.Run("the same IDs work again after a reset", func(t *testing.T) {
		server := fanfoldtest.New(t)
		for _, text := range []string{"rye", "spelt"} {
			wantFeed(t, server)
			_, err := server.Client.Follow(t.Context(), &pb.FollowRequest{UserId: "ann", TargetId: "bakery"})
			check(t, err)
			post := &pb.CreatePostRequest{AuthorId: "bakery", PostId: "loaf", RequestId: "first", Text: text}
			_, err = server.Client.CreatePost(t.Context(), post)
			check(t, err)
			server.WaitForFanout(t)
			wantFeed(t, server, text)
			server.Reset(t)
		}
		if used, _ := os.ReadDir(folder); len(used) != 1 {
			t.Fatalf("got %v, want the server's folder", used)
		}
	})

	if left, _ := os.ReadDir(folder); len(left) > 0 {
		t.Fatalf("%v is left behind", left)
	}
}

func TestAFailedStartGivesTheServersReason(t *testing.T) {
	_, err := fanfoldtest.Start("--celebrity-threshold", "0")

	if err == nil || !strings.Contains(err.Error(), "bad setting celebrity_threshold") {
		t.Fatalf("got %v", err)
	}
}

func TestAMissingProgramIsExplained(t *testing.T) {
	t.Setenv("FANFOLD_BIN", filepath.Join(t.TempDir(), "missing"))

	_, err := fanfoldtest.Start()

	if err == nil || !strings.Contains(err.Error(), "set FANFOLD_BIN") {
		t.Fatalf("got %v", err)
	}
}
