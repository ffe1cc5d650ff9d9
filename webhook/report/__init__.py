"""All that the commands print, as text or JSON."""
