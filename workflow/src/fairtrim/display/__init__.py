"""What a review and a study's report share: colours, fonts, templates and wording."""
