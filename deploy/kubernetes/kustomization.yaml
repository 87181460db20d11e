apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - stackseam.yaml
images:
  # Set newName and newTag to where you pushed the image.
  - name: stackseam
    newName: stackseam
    newTag: 0.1.0
