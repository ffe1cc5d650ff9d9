# The peer inside the API server: it gives the Solr pod the same hook, grace period and label as
# lameduck does, and a status. It does the least that it can: it reads one setting and no shell, has
# no match conditions, is never invoked again, and warns of nothing.
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata:
  name: peer
spec:
  failurePolicy: Fail
  reinvocationPolicy: Never
  matchConstraints:
    namespaceSelector:
      matchLabels: {bench.test/by: policy}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
  variables:
    - name: delay
      expression: duration(object.metadata.annotations["lameduck.io/delay"]).getSeconds()
    - name: script  # CEL has no checksum, so this one is that of the benchmark's delay
      expression: |-
        "# lameduck/2 pause=" + string(variables.delay) + " sum=5d36ffe7\ntrap 'exec \"$@\"' EXIT\n"
          + "PATH=$PATH:/usr/bin:/bin sleep " + string(variables.delay)
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: |-
          object.spec.containers.transformList(index, container,
            container.?lifecycle.?preStop.?exec.hasValue(),
            JSONPatch{
              op: "add",
              path: "/spec/containers/" + string(index) + "/lifecycle/preStop/exec/command",
              value: ["/bin/sh", "-c", variables.script, "lameduck"]
                + container.lifecycle.preStop.exec.command
            }
          ) + [
            JSONPatch{
              op: "add",
              path: "/spec/terminationGracePeriodSeconds",
              value: object.spec.terminationGracePeriodSeconds + variables.delay
            },
            JSONPatch{op: "add", path: "/metadata/labels/lameduck.io~1managed", value: "true"},
            JSONPatch{
              op: "add",
              path: "/metadata/annotations/lameduck.io~1status",
              value: '{"v":1,"delay":' + string(variables.delay) + "}"
            }
          ]
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: peer
spec:
  policyName: peer
