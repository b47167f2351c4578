package main

import (
	"cmp"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"unicode/utf8"

	pb "fanfold/clients/go/fanfoldv1"
)

var orders = map[string]pb.FeedOrder{
	"":              pb.FeedOrder_FEED_ORDER_CHRONOLOGICAL,
	"chronological": pb.FeedOrder_FEED_ORDER_CHRONOLOGICAL,
	"ranked":        pb.FeedOrder_FEED_ORDER_RANKED,
}

// included is what an app needs to draw a page with no second request.
var included = []pb.Include{pb.Include_INCLUDE_USERS, pb.Include_INCLUDE_PARENT}

// checkText refuses what protobuf could not encode. Fanfold itself judges the values.
func checkText(r *http.Request) error {
	query, err := url.QueryUnescape(r.URL.RawQuery)
	for _, text := range []string{r.URL.Path, query, r.Header.Get("If-None-Match")} {
		if err != nil || !utf8.ValidString(text) {
			return invalid("", "the URL and If-None-Match must be well-formed UTF-8")
		}
	}
	return nil
}

func pageSize(query url.Values) (int32, error) {
	size, err := strconv.ParseInt(cmp.Or(query.Get("page_size"), "0"), 10, 32)
	if err != nil {
		return 0, invalid("page_size", "page_size must be a whole number")
	}
	return int32(size), nil
}

func homeRequest(r *http.Request, reader string) (*pb.GetHomeFeedRequest, error) {
	query := r.URL.Query()
	order, known := orders[query.Get("order")]
	if !known {
		return nil, invalid("order", "order must be chronological or ranked")
	}
	size, err := pageSize(query)
	return &pb.GetHomeFeedRequest{
		UserId: reader, PageSize: size, PageToken: query.Get("page_token"), Order: order, Include: included,
	}, err
}

func profileRequest(r *http.Request) (*pb.GetProfileFeedRequest, error) {
	query := r.URL.Query()
	size, err := pageSize(query)
	return &pb.GetProfileFeedRequest{
		AuthorId: r.PathValue("author"), PageSize: size, PageToken: query.Get("page_token"), Include: included,
	}, err
}

// refreshToken reads the ETag that a client sends back. A proxy that compresses makes it weak.
func refreshToken(r *http.Request) string {
	return strings.Trim(strings.TrimPrefix(r.Header.Get("If-None-Match"), "W/"), `"`)
}
