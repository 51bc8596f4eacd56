name: timesheets
runtime: nodejs
description: Sign-on for the timesheet app
