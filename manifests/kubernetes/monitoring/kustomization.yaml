# For the Prometheus Operator, and for a Grafana that loads dashboards from labelled ConfigMaps.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - podmonitor.yaml
  - prometheusrule.yaml
  - networkpolicy.yaml
  - ../../grafana
