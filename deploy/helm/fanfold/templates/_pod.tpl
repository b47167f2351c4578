{{/* Takes root, own (a part's values) and fixed (the settings that the chart decides). */}}
{{- define "fanfold.env" -}}
{{- $shared := .alone | ternary dict .root.Values -}}
{{- $settings := dict -}}
{{- $secrets := dict -}}
{{- range list $shared .own -}}
  {{- range $name, $value := .settings }}{{ $_ := set $settings $name $value }}{{ end -}}
  {{- range $name, $key := .secrets }}{{ $_ := set $secrets $name $key }}{{ end -}}
{{- end -}}
{{- range $name, $value := .fixed -}}
  {{- if or (hasKey $settings $name) (hasKey $secrets $name) }}{{ fail (print "the chart sets " $name " itself") }}{{ end -}}
  {{- $_ := set $settings $name $value -}}
{{- end -}}
{{- $private := list "postgres_url" "redis_url" "post_redis_url" "read_keys" "write_keys" "admin_keys" "jwt_secrets" "token" "kafka_password" "s3_access_key" "s3_secret_key" "bucket_events_keys" "moderation_url" "moderation_token" "webhook_url" "webhook_secrets" -}}
env:
{{- range $name, $value := $settings }}
{{- if has $name $private }}{{ fail (print $name " is a secret: name it under secrets, not settings") }}{{ end }}
{{- if not (kindIs "invalid" $value) }}
  - name: FANFOLD_{{ upper $name }}
    {{- if kindIs "slice" $value }}
    value: {{ join "," $value | quote }}
    {{- else if kindIs "string" $value }}
    value: {{ quote $value }}
    {{- else }}
    {{- /* As JSON, or a large number would be written with an exponent. */}}
    value: {{ toJson $value | quote }}
    {{- end }}
{{- end }}
{{- end }}
{{- range $name, $key := $secrets }}
{{- with $key }}
  - name: FANFOLD_{{ upper $name }}
    valueFrom:
      secretKeyRef: {{ toJson . }}
{{- end }}
{{- end }}
{{- end }}

{{/*
A pod's spec, ending in its one container, for the caller to go on with. Takes root, own, fixed,
args, and alone: true for a client, which gets none of the shared settings, secrets and mounts.
*/}}
{{- define "fanfold.pod" -}}
{{- $values := .root.Values -}}
{{- $mounts := merge dict (.own.mounts | default dict) (.alone | ternary dict $values.mounts) -}}
{{- with merge dict (deepCopy (.own.pod | default dict)) (deepCopy $values.pod) (.pod | default dict) -}}
{{ toYaml . }}
{{ end -}}
automountServiceAccountToken: false
{{- /* A Service called fanfold would add FANFOLD_* variables of its own. */}}
enableServiceLinks: false
{{- with $values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  seccompProfile: { type: RuntimeDefault }
volumes:
  - name: tmp
    emptyDir: {}
  {{- range $folder, $secret := $mounts }}
  - name: secret-{{ $folder }}
    secret: { secretName: {{ quote $secret }}, defaultMode: 288 }
  {{- end }}
containers:
  - name: fanfold
    image: "{{ $values.image.repository }}:{{ .own.imageTag | default $values.image.tag | default .root.Chart.AppVersion }}"
    imagePullPolicy: {{ $values.image.pullPolicy }}
    args: {{ toJson .args }}
    {{- include "fanfold.env" . | nindent 4 }}
    resources: {{ .own.resources | default dict | toJson }}
    securityContext:
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      capabilities: { drop: [ALL] }
    volumeMounts:
      - { name: tmp, mountPath: /tmp }
      {{- range $folder, $_ := $mounts }}
      - { name: secret-{{ $folder }}, mountPath: /etc/fanfold/{{ $folder }}, readOnly: true }
      {{- end }}
{{- end }}

{{/* Takes the check that all three make. */}}
{{- define "fanfold.probes" -}}
{{- /* An hour, since a process listens only once the schema is migrated. */ -}}
startupProbe: {{ merge (dict "periodSeconds" 2 "timeoutSeconds" 2 "failureThreshold" 1800) . | toJson }}
readinessProbe: {{ merge (dict "periodSeconds" 5 "timeoutSeconds" 4 "failureThreshold" 3) . | toJson }}
{{- /* Patient: restarting a process that is only busy would add to the others' load. */}}
livenessProbe: {{ merge (dict "periodSeconds" 15 "timeoutSeconds" 10 "failureThreshold" 8) . | toJson }}
{{- end }}
