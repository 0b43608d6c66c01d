"""Records what a real Kubernetes control plane decides, and holds Stowage against it."""
