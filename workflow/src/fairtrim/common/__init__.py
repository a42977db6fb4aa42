"""What every stage uses: files, seeds and messages. Imports no stage."""
