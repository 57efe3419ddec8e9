"""What `ptxemu exec` changes in the frameworks that a Python program imports. See sitecustomize.py."""
