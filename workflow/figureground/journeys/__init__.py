"""What learn, audit and debias conclude from their jobs, and the pages that say so."""
