package main

import (
	"net/http"
	"slices"
	"strconv"
	"time"

	pb "fanfold/clients/go/fanfoldv1"
)

// home serves a page of a scroll. When its first page would lack posts, the kept one stands in.
func (g *gateway) home(w http.ResponseWriter, r *http.Request, reader string) error {
	request, err := homeRequest(r, reader)
	if err != nil {
		return err
	}
	asked := time.Now()
	page, err := g.feeds.GetHomeFeed(r.Context(), request)
	switch {
	case request.PageToken != "":
		// A kept page would repeat posts in the middle of a scroll.
	case err == nil && !lacksPosts(page):
		g.kept.put(request, page, asked)
	case err == nil || isOutage(err):
		if kept, age := g.kept.get(request); kept != nil {
			kept.Degraded = page.GetDegraded()
			if err != nil {
				kept.Degraded = []pb.DegradedReason{pb.DegradedReason_DEGRADED_REASON_TIMELINE_UNAVAILABLE}
			}
			w.Header().Set("Kept-Seconds", strconv.Itoa(int(age.Seconds())))
			page, err = kept, nil
		}
	}
	if err != nil {
		return err
	}
	setETag(w, page.GetRefreshToken())
	return reply(w, page)
}

// news serves a refresh. The ETag is the refresh token, so an unchanged feed costs no hydration.
func (g *gateway) news(w http.ResponseWriter, r *http.Request, reader string) error {
	request, err := homeRequest(r, reader)
	if err != nil {
		return err
	}
	if request.RefreshToken = refreshToken(r); request.RefreshToken == "" {
		return &problem{status: http.StatusPreconditionRequired, Reason: "ETAG_MISSING", Message: "send the latest ETag as If-None-Match"}
	}
	page, err := g.feeds.GetHomeFeed(r.Context(), request)
	if err != nil {
		return err
	}
	// A next page leads to the celebrities who were not read, and they may have news.
	if page.GetNotModified() && page.GetNextPageToken() == "" {
		setETag(w, request.RefreshToken)
		w.WriteHeader(http.StatusNotModified)
		return nil
	}
	setETag(w, page.GetRefreshToken())
	return reply(w, page)
}

func setETag(w http.ResponseWriter, refreshToken string) {
	w.Header().Set("ETag", `"`+refreshToken+`"`)
}

// lacksPosts is false for a page with no ads, ranking, reactions or users, which still beats an old one.
func lacksPosts(page *pb.GetHomeFeedResponse) bool {
	return slices.ContainsFunc(page.GetDegraded(), func(reason pb.DegradedReason) bool {
		return reason == pb.DegradedReason_DEGRADED_REASON_TIMELINE_UNAVAILABLE ||
			reason == pb.DegradedReason_DEGRADED_REASON_OUTBOX_UNAVAILABLE ||
			reason == pb.DegradedReason_DEGRADED_REASON_PAGE_CUT_SHORT
	})
}
