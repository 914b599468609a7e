"""What `torch.cuda` and `torch.accelerator` are built on."""
