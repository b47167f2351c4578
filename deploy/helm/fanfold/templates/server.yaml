{{- $settings := merge dict (.Values.server.settings | default dict) .Values.settings }}
{{- $selector := set (include "fanfold.selector" . | fromYaml) "app.kubernetes.io/component" "server" }}
{{- $spread := dict "maxSkew" 1 "topologyKey" "kubernetes.io/hostname" "whenUnsatisfiable" "ScheduleAnyway" "labelSelector" (dict "matchLabels" $selector) }}
{{- $fixed := dict "embedded" false "listen" "0.0.0.0:50051" "metrics_listen" "0.0.0.0:9464" }}
{{- $http := .Values.server.http | default dict }}
{{- /* Set even when HTTP is off, so that `settings` cannot open a port that has no Service. */}}
{{- $_ := set $fixed "http_listen" (empty $http.enabled | ternary nil "0.0.0.0:8051") }}
{{- $_ := set $fixed "http_origins" (and $http.enabled $http.origins | default nil) }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "fanfold.name" . }}-server
  labels: {{- include "fanfold.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.server.replicas }}
  strategy:
    rollingUpdate: { maxUnavailable: 0 }
  selector:
    matchLabels: {{ toJson $selector }}
  template:
    metadata:
      labels: {{ toJson $selector }}
    spec:
      {{- include "fanfold.pod" (dict "root" . "own" .Values.server "alone" false "fixed" $fixed "args" (list "serve" "--no-workers") "pod" (dict "topologySpreadConstraints" (list $spread))) | nindent 6 }}
          ports:
            - { name: grpc, containerPort: 50051 }
            {{- if $http.enabled }}
            - { name: http, containerPort: 8051 }
            {{- end }}
            - { name: metrics, containerPort: 9464 }
          {{- /* The kubelet's gRPC probe speaks no TLS. */}}
          {{- include "fanfold.probes" (dict (empty $settings.tls_cert_file | ternary "grpc" "tcpSocket") (dict "port" 50051)) | nindent 10 }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "fanfold.name" . }}
  labels: {{- include "fanfold.labels" . | nindent 4 }}
spec:
  # Headless: behind one address, all of a gateway's calls would go to one server.
  clusterIP: None
  selector: {{ toJson $selector }}
  ports:
    - { name: grpc, port: 50051, appProtocol: grpc }
    {{- with $settings.bucket_events_listen }}
    - { name: bucket-events, port: {{ splitList ":" . | last }} }
    {{- end }}
{{- if $http.enabled }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "fanfold.name" . }}-http
  labels: {{- include "fanfold.labels" . | nindent 4 }}
spec:
  # Not headless: an HTTP client opens many connections to one address, and this spreads them.
  selector: {{ toJson $selector }}
  ports:
    - { name: http, port: 8051, appProtocol: {{ empty $settings.tls_cert_file | ternary "http" "https" }} }
{{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "fanfold.name" . }}-server
  labels: {{- include "fanfold.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{ toJson $selector }}
