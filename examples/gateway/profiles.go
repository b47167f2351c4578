package main

import "net/http"

// A cache may show a deleted post, or an account that has gone private, for this much longer.
const publicCaching = "public, max-age=5"

// publicProfile serves what a stranger sees, whoever asks, so that a CDN can give one copy to all.
func (g *gateway) publicProfile(w http.ResponseWriter, r *http.Request) error {
	request, err := profileRequest(r)
	if err != nil {
		return err
	}
	page, err := g.feeds.GetProfileFeed(r.Context(), request)
	if err != nil {
		return err
	}
	// A page with no posts does not name its author, and so is never cached.
	author := page.GetUsers()[request.AuthorId]
	if len(page.GetDegraded()) == 0 && author != nil && !author.GetPrivate() {
		w.Header().Set("Cache-Control", publicCaching)
	}
	return reply(w, page)
}
