"""Whether input still arrives, and arrives whole. Its checks warn, and stop nothing."""
