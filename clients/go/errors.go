package fanfold

import (
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/protoadapt"
	"google.golang.org/protobuf/types/known/durationpb"

	"fanfold/clients/go/fanfoldv1"
)

// ErrCursorExpired matches, with [errors.Is], an [*Error] that says that events after a cursor are
// no longer kept. No retry can help: rebuild whatever the events kept up to date, and start again
// without a cursor.
var ErrCursorExpired = errors.New("fanfold: the cursor has expired")

// Error says that a call failed, and any retries did too.
type Error struct {
	Code    codes.Code
	Message string
	// Reason is the server's, such as INVALID_FIELD. It is empty when the server did not answer.
	Reason string
	// Field is the request's field that was refused, or empty.
	Field string
	// RetryAfter is how long the server asked the caller to wait, or 0 if it did not.
	RetryAfter time.Duration
	// RequestID is a write's ID. After Unavailable, DeadlineExceeded or Canceled the write may be
	// stored: repeat it with this ID. It is empty for BatchWrite, whose writes each have their own.
	RequestID string
}

func (e *Error) Error() string {
	if e.Reason == "" {
		return fmt.Sprintf("fanfold: %v: %s", e.Code, e.Message)
	}
	return fmt.Sprintf("fanfold: %v (%s): %s", e.Code, e.Reason, e.Message)
}

// Is matches [context.DeadlineExceeded] and [context.Canceled] by the code, and [ErrCursorExpired]
// by the reason.
func (e *Error) Is(target error) bool {
	return target == context.DeadlineExceeded && e.Code == codes.DeadlineExceeded ||
		target == context.Canceled && e.Code == codes.Canceled ||
		target == ErrCursorExpired && e.Reason == "CURSOR_EXPIRED"
}

// GRPCStatus lets [status.Code] read the error, and a gRPC handler pass it on with its details.
func (e *Error) GRPCStatus() *status.Status {
	var details []protoadapt.MessageV1
	if e.Reason != "" {
		details = append(details, &errdetails.ErrorInfo{Reason: e.Reason, Domain: "fanfold"})
	}
	if e.Field != "" {
		violations := []*errdetails.BadRequest_FieldViolation{{Field: e.Field, Description: e.Message}}
		details = append(details, &errdetails.BadRequest{FieldViolations: violations})
	}
	if e.RetryAfter > 0 {
		details = append(details, &errdetails.RetryInfo{RetryDelay: durationpb.New(e.RetryAfter)})
	}
	plain := status.New(e.Code, e.Message)
	if detailed, err := plain.WithDetails(details...); err == nil {
		return detailed
	}
	return plain
}

func errorFrom(err error) *Error {
	if err == nil {
		return nil
	}
	reported := status.Convert(err)
	failure := &Error{Code: reported.Code(), Message: reported.Message()}
	for _, detail := range reported.Details() {
		switch detail := detail.(type) {
		case *errdetails.ErrorInfo:
			failure.Reason = detail.GetReason()
		case *errdetails.BadRequest:
			if violations := detail.GetFieldViolations(); len(violations) > 0 {
				failure.Field = violations[0].GetField()
			}
		case *errdetails.RetryInfo:
			failure.RetryAfter = hint(detail.GetRetryDelay())
		}
	}
	return failure
}

// errorFromResult is for one result of a batch.
func errorFromResult(part *fanfoldv1.Error) *Error {
	code := codes.Code(part.GetCode())
	if code == codes.OK {
		code = codes.Unknown
	}
	return &Error{
		Code:       code,
		Message:    part.GetMessage(),
		Reason:     part.GetReason(),
		Field:      part.GetField(),
		RetryAfter: hint(part.GetRetryDelay()),
	}
}

// hint converts the server's retry delay. A delay of zero must differ from no hint, and a huge one
// must not overflow when jitter is added.
func hint(delay *durationpb.Duration) time.Duration {
	if delay == nil {
		return 0
	}
	return min(max(delay.AsDuration(), time.Millisecond), 365*24*time.Hour)
}

func contextError(ctx context.Context) *Error {
	return errorFrom(status.FromContextError(ctx.Err()).Err())
}

func droppedError() *Error {
	return &Error{
		Code:    codes.Unavailable,
		Message: "the server dropped the call: it is overloaded or stopping",
		Reason:  "CALL_DROPPED",
	}
}

func closedError() *Error {
	return &Error{Code: codes.Canceled, Message: "the client was closed"}
}
