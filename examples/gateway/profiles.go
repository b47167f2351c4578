package main

import (
	"net/http"

	pb "fanfold/clients/go/fanfoldv1"
)

// A cache may show a deleted post, or an account that has gone private, for this much longer.
const publicCaching = "public, max-age=5"

// profile serves an author's posts as this reader may see them.
func (g *gateway) profile(w http.ResponseWriter, r *http.Request, s session) error {
	page, err := g.readProfile(r, s.reader)
	if err != nil {
		return err
	}
	return reply(w, page)
}

// publicProfile serves what a stranger sees, whoever asks. It has a URL of its own, so that no cache
// has to tell the two views apart by a header.
func (g *gateway) publicProfile(w http.ResponseWriter, r *http.Request) error {
	page, err := g.readProfile(r, "")
	if err != nil {
		return err
	}
	// A page with no posts does not name its author, and so is never cached.
	author := page.GetUsers()[r.PathValue("author")]
	if len(page.GetDegraded()) == 0 && author != nil && !author.GetPrivate() {
		w.Header().Set("Cache-Control", publicCaching)
	}
	return reply(w, page)
}

func (g *gateway) readProfile(r *http.Request, viewer string) (*pb.GetProfileFeedResponse, error) {
	request, err := profileRequest(r, viewer)
	if err != nil {
		return nil, err
	}
	return g.feeds.GetProfileFeed(r.Context(), request)
}
