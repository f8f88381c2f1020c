"""What every answer says about its splits. Nothing here knows how they were made."""
