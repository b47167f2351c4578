package main

import (
	"context"
	"crypto/subtle"

	pb "fanfold/clients/go/fanfoldv1"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

// service answers the part of Fanfold's API that the benchmark calls.
type service struct {
	key     []byte
	pages   *pages
	fillOne func(context.Context, *page) error
	writer  *writer
}

// register does without the generated server, whose handlers could not return encoded bytes.
func (s *service) register(server *grpc.Server) {
	server.RegisterService(&grpc.ServiceDesc{
		ServiceName: pb.FeedService_ServiceDesc.ServiceName,
		Methods: []grpc.MethodDesc{
			method(s, "GetHomeFeed", s.getHomeFeed),
			method(s, "BatchGetHomeFeeds", s.batchGetHomeFeeds),
			method(s, "CreatePost", s.writer.createPost),
		},
	}, nil)
}

// method checks the API key and decodes the request before it calls handle.
func method[In, Out any](s *service, name string, handle func(context.Context, *In) (Out, error)) grpc.MethodDesc {
	handler := func(_ any, ctx context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
		given := metadata.ValueFromIncomingContext(ctx, "authorization")
		if len(given) != 1 || subtle.ConstantTimeCompare([]byte(given[0]), s.key) != 1 {
			return nil, status.Error(codes.Unauthenticated, "unknown key")
		}
		request := new(In)
		if err := decode(request); err != nil {
			return nil, err
		}
		return handle(ctx, request)
	}
	return grpc.MethodDesc{MethodName: name, Handler: handler}
}

func (s *service) getHomeFeed(ctx context.Context, request *pb.GetHomeFeedRequest) (encoded, error) {
	page := &page{request: request}
	if err := s.fillOne(ctx, page); err != nil {
		return nil, err
	}
	reply := buffers.Get(0)
	*reply = appendPage(*reply, page)
	return reply, nil
}

func (s *service) batchGetHomeFeeds(ctx context.Context, request *pb.BatchGetHomeFeedsRequest) (encoded, error) {
	batch := make([]*page, len(request.Requests))
	for i, one := range request.Requests {
		batch[i] = &page{request: one}
	}
	if err := s.pages.fill(ctx, batch...); err != nil {
		return nil, err
	}
	reply := buffers.Get(0)
	for _, page := range batch {
		*reply = appendResult(*reply, page)
	}
	return reply, nil
}
