# Alertmanager's settings for `jobvitals alert`: a job's alerts go to its owner, and all others to the
# administrators. Replace example.org and the mail server. docs/alerts.md has the steps.
global:
  smtp_smarthost: mail.example.org:25
  smtp_from: jobvitals@example.org

route:
  receiver: administrators
  # A rack that fails is one mail.
  group_by: [alertname]
  # Longer than a round of `jobvitals alert`, so that related alerts are there to group and inhibit.
  group_wait: 90s
  group_interval: 10m
  repeat_interval: 24h
  routes:
    # Only a plain user name becomes an address. A job with any other goes to the administrators.
    - matchers:
        - job_id =~ ".+"
        - user =~ "[A-Za-z_][A-Za-z0-9._-]*"
      receiver: owner
      # An array of a thousand tasks is one mail.
      group_by: [user]

inhibit_rules:
  # A stall explains the job's idle GPUs, on each of its nodes.
  - source_matchers: [alertname = "stalled"]
    target_matchers: [alertname = "gpu-idle"]
    # `cluster` matters only if several run `jobvitals alert --label cluster=NAME`.
    equal: [job_id, cluster]
  - source_matchers: [alertname = "host-silent"]
    target_matchers: [alertname =~ "gpu-lost|gpu-ecc-errors"]
    equal: [host, cluster]

receivers:
  - name: owner
    email_configs:
      - to: "{{ .GroupLabels.user }}@example.org"
        send_resolved: true
        headers: &headers
          Subject: >-
            {{ if .Alerts.Firing }}{{ (index .Alerts.Firing 0).Annotations.summary }}
            {{- else }}Resolved: {{ (index .Alerts 0).Annotations.summary }}{{ end }}
            {{- if gt (len .Alerts) 1 }} ({{ len .Alerts }} alerts){{ end }}
        # Plain text, since users choose the names of their jobs.
        html: ""
        text: &text |-
          {{ range .Alerts.Firing }}{{ .Annotations.summary }}

          {{ .Annotations.evidence }}

          What to do: {{ .Annotations.cure }}

          {{ .Annotations.link }}


          {{ end }}{{ range .Alerts.Resolved }}Resolved: {{ .Annotations.summary }}
          {{ end }}
  - name: administrators
    email_configs:
      - to: hpc-admins@example.org
        send_resolved: true
        headers: *headers
        html: ""
        text: *text
