"""What keys do beyond moving around: answer, install, save, jump."""
