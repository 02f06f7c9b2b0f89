---
# Example Prometheus rules for report.prom. reports.md describes the metrics.
groups:
  - name: day2.kubeadm
    rules:
      - alert: Day2CertificateExpiresSoon
        # A kubelet rotates its own certificates, and does so late in their life.
        expr: 7 * 86400 <= day2_certificate_expiry_timestamp_seconds{renewed_by!="kubelet"} - time() < 30 * 86400
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.name }} on {{ $labels.host }} expires within 30 days."
      - alert: Day2CertificateExpiring
        expr: day2_certificate_expiry_timestamp_seconds - time() < 7 * 86400
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.name }} on {{ $labels.host }} has expired, or will within 7 days."
      - alert: Day2CertificateUnusable
        expr: day2_certificate_status{status=~"missing|invalid|not_yet_valid"} == 1
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.name }} on {{ $labels.host }} is {{ $labels.status }}."
      - alert: Day2RestartPending
        expr: day2_restart_pending == 1
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.component }} on {{ $labels.host }} has not loaded what is on disk."
      - alert: Day2RotationUnfinished
        expr: max by (cluster_name, ca) (day2_ca_rotation) == 1
        for: 7d
        labels:
          severity: warning
        annotations:
          summary: "The rotation of the {{ $labels.ca }} CA has been under way for a week."
      - alert: Day2Finding
        expr: day2_findings > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.host }} has a finding of the kind {{ $labels.kind }}. Run day2.kubeadm.check to read it."
      - alert: Day2BackupOld
        expr: time() - day2_backup_timestamp_seconds > 2 * 86400
        # A timer that has just been installed has made none yet.
        for: 26h
        labels:
          severity: warning
        annotations:
          summary: "The timer on {{ $labels.host }} has made no archive of etcd for three days."
      - alert: Day2HostUnknown
        expr: day2_check_success == 0
        labels:
          severity: warning
        annotations:
          summary: "The certificates on {{ $labels.host }} could not be checked."
      - alert: Day2CheckStale
        expr: time() - day2_check_timestamp_seconds > 2 * 86400
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.host }} was last checked over two days ago."
      - alert: Day2CheckAbsent
        expr: absent(day2_check_timestamp_seconds)
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: No certificate report reaches Prometheus.
