// Pins the OpenAPI generator, apart from the Go client so that its users do not download it.
// Releases after v2.30 need Go 1.26.
module fanfold/scripts/openapi

go 1.25.0

require (
	github.com/grpc-ecosystem/grpc-gateway/v2 v2.30.0 // indirect
	go.yaml.in/yaml/v3 v3.0.5 // indirect
	golang.org/x/text v0.40.0 // indirect
	google.golang.org/genproto/googleapis/api v0.0.0-20260803160001-6ac0973c030d // indirect
	google.golang.org/grpc v1.83.0 // indirect
	google.golang.org/protobuf v1.36.12 // indirect
)

tool github.com/grpc-ecosystem/grpc-gateway/v2/protoc-gen-openapiv3
